"""Support vector solvers that learn online, and their batch baselines."""

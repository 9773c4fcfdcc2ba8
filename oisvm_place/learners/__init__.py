"""Support vector machines that learn online, and their batch baselines."""

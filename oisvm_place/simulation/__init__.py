"""A building and a pipe, for demos, tests and benchmarks."""

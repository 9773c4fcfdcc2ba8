"""The pipe paper's comparison of learners."""

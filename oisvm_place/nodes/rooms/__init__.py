"""The camera node and the learner node."""

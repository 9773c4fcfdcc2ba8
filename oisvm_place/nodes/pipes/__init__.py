"""The pipe node."""

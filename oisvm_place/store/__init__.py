"""The model file and the lessons in it. It starts no threads."""

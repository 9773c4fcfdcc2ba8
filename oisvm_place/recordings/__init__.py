"""Folders, IDOL2 sequences, bags and their labels."""

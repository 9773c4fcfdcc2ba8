"""Cues in, room out."""

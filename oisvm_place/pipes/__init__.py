"""Scans in, findings out."""

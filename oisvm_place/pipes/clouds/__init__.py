"""Point clouds to cross-sections."""

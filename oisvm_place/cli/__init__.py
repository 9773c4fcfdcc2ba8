"""The `oisvm-place` command."""

"""A drive's survey: its report and its tables, and what changed since the last."""

"""What `pipes inspect` writes: a report, a table of findings, and draft labels."""

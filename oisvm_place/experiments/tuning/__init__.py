"""Grid search by cross-validation, for rooms and for pipes."""

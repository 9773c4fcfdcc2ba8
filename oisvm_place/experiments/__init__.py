"""Evaluation, the papers' protocols, tuning and reports."""

"""Scores and verdicts for one answer."""

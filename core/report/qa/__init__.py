"""What a run of QA has to show, and one of advice, which builds on it."""

"""Vocabulary tests: their items, their prompts and the reading of replies."""

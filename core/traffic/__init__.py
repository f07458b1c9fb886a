"""QA on real logs: which languages are served worse, and whether the language is why."""

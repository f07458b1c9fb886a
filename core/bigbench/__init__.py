"""BIG-bench tasks, with the official prompts and scores."""

"""The stages of document QA."""

"""Text from PDF, plain-text and Markdown files, page by page."""

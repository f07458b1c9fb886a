"""Answer quality by query type and by corpus frequency."""

"""Generate questions from a user's documents."""

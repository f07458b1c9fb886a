"""Model back ends, and the cached path that every call takes."""

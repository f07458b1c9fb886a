"""One DuckDB view per file. `summaries/` holds what is computed once, as a run is published."""

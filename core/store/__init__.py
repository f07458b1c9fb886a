"""What outlives a run: the call cache, Parquet files and the warehouse."""

"""Plain Python under the flows. Nothing here imports Prefect."""

"""The `langgap` command: parse, call a flow, print."""

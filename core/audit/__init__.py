"""How far a judge can be trusted: against planted answers, and against people's verdicts."""

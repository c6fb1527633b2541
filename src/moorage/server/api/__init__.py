"""The routes for what `Site` and the orchestrator offer."""

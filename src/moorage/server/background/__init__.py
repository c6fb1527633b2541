"""Work that outlasts a request: runs, the orchestrator's requests, and the reconciler."""

"""`moorage serve`: the HTTP API and the reconciler. See docs/howto/server.md."""

"""`moorage serve`: the HTTP API, the console and the reconciler. See docs/howto/server.md."""

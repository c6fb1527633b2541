"""The web console: its files in `static/`, the routes that only it needs, and the status that those are cut from."""

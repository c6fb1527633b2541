"""The conditions on which an operation ends. They are data, so that any server can judge a stored operation."""

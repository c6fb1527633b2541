"""Files to declarations, each with its file and line."""

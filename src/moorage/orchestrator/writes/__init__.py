"""Each write, as a function that edits a draft and returns an operation."""

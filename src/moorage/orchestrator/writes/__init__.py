"""Each write, as a function that edits a draft and gives a goal."""

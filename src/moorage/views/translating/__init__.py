"""Translators, which run in a second process, since only a process can be stopped at a deadline."""

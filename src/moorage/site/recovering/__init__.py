"""Rebuilding a lost store from the site's files, its hosts, and whatever its kinds of component can ask."""

"""Modules, and the places that `use` can name: the bundled library and git repositories."""

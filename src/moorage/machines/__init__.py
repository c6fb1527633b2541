"""Servers from clouds, as a kind of component."""

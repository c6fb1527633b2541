"""Typed views, and the propagation of a change through the links between them."""

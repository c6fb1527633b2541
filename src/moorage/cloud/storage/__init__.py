"""Cinder's volumes, glance's images and swift's objects."""

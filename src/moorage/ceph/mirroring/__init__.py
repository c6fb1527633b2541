"""Mirroring RBD pools and CephFS directories to and from another site's cluster."""

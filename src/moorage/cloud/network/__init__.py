"""Neutron's resources, and what nova offers in their place."""

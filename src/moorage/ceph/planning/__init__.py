"""Pure functions from a scene to steps, one file for each part of a cluster."""

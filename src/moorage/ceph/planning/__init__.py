"""Pure functions from a snapshot to steps, one file for each part of a cluster."""

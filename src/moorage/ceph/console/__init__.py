"""What the console shows of the cluster."""

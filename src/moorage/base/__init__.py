"""What every other package shares: errors, positions, YAML, secrets and pending values."""

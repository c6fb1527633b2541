"""What every kind of component shares: its protocol, commits, steps and their order."""

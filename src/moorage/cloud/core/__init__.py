"""What every kind of resource shares: records, their declarations and the verbs."""

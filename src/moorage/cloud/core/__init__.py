"""What every type of resource shares: records, their declarations and the verbs."""

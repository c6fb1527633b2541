"""What the hosts and the running cluster tell of Ceph's part of a lost store."""

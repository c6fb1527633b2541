"""A Ceph cluster as a component, from packages and Ceph's own systemd units."""

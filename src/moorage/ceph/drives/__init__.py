"""Which disks an OSD spec takes, and what becomes of them. Nothing here touches a host."""

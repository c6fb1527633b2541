"""A driver for each database, and the URLs that choose one."""

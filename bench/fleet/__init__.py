"""A site with tasks, templates and secrets, on many hosts."""

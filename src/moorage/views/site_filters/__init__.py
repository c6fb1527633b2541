"""A site's own filters and tests, in files as Ansible takes them. They run only in the process for translators."""

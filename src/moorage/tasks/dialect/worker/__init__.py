"""Jinja, set up to behave as it does in Ansible. Templates are rendered only in the process for translators."""

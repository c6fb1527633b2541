"""Rendering templates in Ansible's dialect."""

"""Keystone's resources, and a project's quotas."""

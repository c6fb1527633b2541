"""Moorage takes a directory of YAML to running infrastructure, and keeps it there."""

from moorage.base.errors import InputError, MoorageError

__all__ = ["InputError", "MoorageError"]

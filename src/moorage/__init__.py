"""Moorage takes a directory of YAML to running infrastructure, and keeps it there."""

from moorage.base.errors import Absent, Forbidden, InputError, MoorageError, Stale, Unauthorized

__all__ = ["Absent", "Forbidden", "InputError", "MoorageError", "Stale", "Unauthorized"]

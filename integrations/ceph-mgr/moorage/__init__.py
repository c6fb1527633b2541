"""Moorage as the backend of `ceph orch`."""

from . import interpreters  # noqa: F401  # It must come before any of Ceph's classes.
from .module import Module

__all__ = ["Module"]

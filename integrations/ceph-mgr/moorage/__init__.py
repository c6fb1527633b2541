"""Moorage as the backend of `ceph orch`."""

from .module import Module

__all__ = ["Module"]

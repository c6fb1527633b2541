"""Errors, as Ceph's commands show them: in one line, with a number."""

from __future__ import annotations

import errno

from orchestrator import OrchestratorError


def unsupported(what: str, cure: str) -> OrchestratorError:
    return OrchestratorError(f"Moorage does not support {what}; {cure}", -errno.EOPNOTSUPP)


def number_of(error: OrchestratorError) -> int:
    return abs(error.errno)


def is_refusal(error: OrchestratorError) -> bool:
    """The server has heard the request, and the fault is in that or in a host."""
    return number_of(error) == errno.EINVAL


def with_note(error: OrchestratorError, note: str) -> OrchestratorError:
    return OrchestratorError(f"{error}\n{note}", -number_of(error))

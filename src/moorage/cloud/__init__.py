"""One library for every OpenStack cloud. See docs/cloud.md."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from moorage.base.errors import refusal
from moorage.cloud import config, deadline
from moorage.cloud.config import Setting
from moorage.cloud.errors import (
    Ambiguous,
    CloudError,
    CloudWarning,
    Conflict,
    Failed,
    Forbidden,
    LoginFailed,
    NotFound,
    NotOffered,
    QuotaExceeded,
    Rejected,
    TimedOut,
    Unavailable,
)
from moorage.cloud.events import Exchange, Progress
from moorage.cloud.records import Change, Record, Result, plain

if TYPE_CHECKING:
    from moorage.cloud.cloud import Cloud

__all__ = [
    "Ambiguous", "Change", "Cloud", "CloudError", "CloudWarning", "Conflict", "Exchange", "Failed", "Forbidden",
    "LoginFailed", "NotFound", "NotOffered", "Progress", "QuotaExceeded", "Record", "Rejected", "Result", "Setting",
    "TimedOut", "Unavailable", "connect", "plain",
]  # fmt: skip


def connect(
    name: str | None = None,
    *,
    region: str | None = None,
    owner: str = "default",
    timeout: float = 1800,
    poll_interval: float = 5,
    on_request: Callable[[Exchange], None] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Cloud:
    """A cloud from clouds.yaml or OS_*, with `settings` laid over it. Nothing is sent to it until that is needed.

    `owner` goes into the mark on what is created. `timeout` is each operation's deadline, in seconds.
    """
    for seconds in (timeout, poll_interval):
        deadline.check(seconds)
    return _cloud_class()(
        config.load(name, region, settings, os.environ), owner, timeout, poll_interval, on_request, on_progress
    )


def _cloud_class() -> type[Cloud]:
    """Imported late: it is most of the library, and needs a package that not every user of Moorage has."""
    if importlib.util.find_spec("keystoneauth1") is None:
        raise refusal("clouds need the package keystoneauth1", "install Moorage with its `cloud` extra")
    from moorage.cloud.cloud import Cloud

    return Cloud


def __getattr__(name: str) -> Any:
    if name == "Cloud":
        return _cloud_class()
    raise AttributeError(f"module 'moorage.cloud' has no attribute '{name}'")

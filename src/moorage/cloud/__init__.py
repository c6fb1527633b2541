"""One library for every OpenStack cloud. See docs/howto/cloud.md."""

# ruff: noqa: F405 - `exported` has those names

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from moorage.base.bundle import installing
from moorage.base.errors import refusal
from moorage.cloud import deadline
from moorage.cloud.core.records import Change, Record, Result, plain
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
from moorage.cloud.settings import config
from moorage.cloud.settings.config import Setting

if TYPE_CHECKING:
    from moorage.cloud.exported import *  # noqa: F403

__all__ = [
    "Address", "AddressRange", "Ambiguous", "ApplicationCredential", "Attachment", "Backup", "Change", "Cloud",
    "CloudError", "CloudWarning", "Cluster", "ClusterTemplate", "Conflict", "Container", "DNSZone", "Database",
    "Domain", "Endpoint", "Exchange", "Failed", "FixedIP", "Flavor", "FloatingIP", "Forbidden", "Grant", "Group",
    "Image", "KeyPair", "Limit", "Listener", "LoadBalancer", "LoginFailed", "Member", "Network", "Node", "NotFound",
    "NotOffered", "Orphan", "Pool", "Port", "Progress", "Project", "Quota", "QuotaExceeded", "Record", "RecordSet",
    "Rejected", "Result", "Role", "Route", "Router", "Rule", "SecurityGroup", "Server", "ServerGroup", "Service",
    "Setting", "Share", "Snapshot", "Stack", "StoredObject", "Subnet", "TimedOut", "Unavailable", "User", "Volume",
    "VolumeType", "Zone", "configured", "connect", "plain",
]  # fmt: skip


def connect(
    name: str | None = None,
    *,
    region: str | None = None,
    config_file: str | os.PathLike[str] | None = None,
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
    loaded = config.load(name, region, settings, _environment(config_file))
    cloud: Cloud = _exported().Cloud(loaded, owner, timeout, poll_interval, on_request, on_progress)
    return cloud


def configured(*, config_file: str | os.PathLike[str] | None = None) -> list[str]:
    """The names that `connect` takes."""
    return config.names(_environment(config_file))


def _environment(config_file: str | os.PathLike[str] | None) -> Mapping[str, str]:
    return {**os.environ, "OS_CLIENT_CONFIG_FILE": os.fspath(config_file)} if config_file else os.environ


def _exported() -> Any:
    """Imported late: it is most of the library, and needs a package that not every user of Moorage has."""
    if importlib.util.find_spec("keystoneauth1") is None:
        raise refusal("clouds need Moorage's extra 'cloud'", installing("cloud"))
    return importlib.import_module("moorage.cloud.exported")


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(_exported(), name)
    raise AttributeError(f"module 'moorage.cloud' has no attribute '{name}'")

"""One library for every OpenStack cloud. See docs/howto/cloud.md.

Classes are imported when they are first used, since most of them need a package that not every user of Moorage has.
Type checkers and editors find them in exported.pyi, which `make surface` writes.
"""

# ruff: noqa: F405 - exported.pyi has those names

import importlib.util
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from moorage.base.bundle import installing
from moorage.base.errors import refusal
from moorage.cloud import deadline
from moorage.cloud.registry import REGISTRY
from moorage.cloud.settings import config

if TYPE_CHECKING:
    from moorage.cloud.exported import *  # noqa: F403

# Each exported name, with its module. The first table holds those that can be imported without the extra.
_BASIC = {
    **dict.fromkeys(("Ambiguous", "CloudError", "CloudWarning", "Conflict", "Failed", "Forbidden"), "errors"),
    **dict.fromkeys(("LoginFailed", "NotFound", "NotOffered", "QuotaExceeded", "Rejected"), "errors"),
    **dict.fromkeys(("TimedOut", "Unavailable"), "errors"),
    **dict.fromkeys(("Change", "Record", "Result", "plain"), "core.records"),
    **dict.fromkeys(("Exchange", "Progress"), "events"),
    "Setting": "settings.config",
}
_EXPORTS = {
    **_BASIC,
    "Address": "server_record",
    "Cloud": "cloud",
    "Orphan": "sweep",
    **{name: each.module for each in REGISTRY.values() for name in each.exports.split()},
}


def connect(
    name: str | None = None,
    *,
    region: str | None = None,
    config_file: str | os.PathLike[str] | None = None,
    owner: str = "default",
    timeout: float = 1800,
    poll_interval: float = 5,
    on_request: Callable[["Exchange"], None] | None = None,
    on_progress: Callable[["Progress"], None] | None = None,
    **settings: Any,
) -> "Cloud":
    """A cloud from clouds.yaml or OS_*, with `settings` laid over it. Nothing is sent to it until that is needed.

    `owner` goes into the mark on what is created. `timeout` is each operation's deadline, in seconds.
    """
    for seconds in (timeout, poll_interval):
        deadline.check(seconds)
    loaded = config.load(name, region, settings, _environment(config_file))
    cloud: Cloud = _exported("Cloud")(loaded, owner, timeout, poll_interval, on_request, on_progress)
    return cloud


def configured(*, config_file: str | os.PathLike[str] | None = None) -> list[str]:
    """The names that `connect` takes."""
    return config.names(_environment(config_file))


def _environment(config_file: str | os.PathLike[str] | None) -> Mapping[str, str]:
    return {**os.environ, "OS_CLIENT_CONFIG_FILE": os.fspath(config_file)} if config_file else os.environ


def _exported(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'moorage.cloud' has no attribute '{name}'")
    if name not in _BASIC and importlib.util.find_spec("keystoneauth1") is None:
        raise refusal("clouds need Moorage's extra 'cloud'", installing("cloud"))
    found = getattr(importlib.import_module(f"moorage.cloud.{_EXPORTS[name]}"), name)
    globals()[name] = found
    return found


# A type checker that saw these would accept any name, and would export none of the stub's.
if not TYPE_CHECKING:
    __all__ = sorted([*_EXPORTS, "configured", "connect"])
    __getattr__ = _exported

    def __dir__():
        return sorted({*globals(), *_EXPORTS})

"""The task drivers. Each is imported, and sent to a host, only when a task or a mark there needs it."""

from __future__ import annotations

from functools import lru_cache
from importlib import import_module

from moorage.tasks.remote.declaration import TaskDriver

DRIVERS = {
    "file": "files.FILE",
    "line": "lines.LINE_TASK",
    "block": "lines.BLOCK",
    "ini": "ini.INI",
    "download": "downloads.DOWNLOAD",
    "unarchive": "archives.UNARCHIVE",
    "git": "checkouts.GIT",
    "command": "commands.COMMAND_TASK",
    "require": "requirements.REQUIRE",
    "drain": "drains.DRAIN",
    "package": "packages.PACKAGE",
    "repository": "repositories.REPOSITORY",
    "user": "accounts.USER",
    "group": "accounts.GROUP",
    "authorized_key": "authorized_keys.AUTHORIZED_KEY",
    "service": "services.SERVICE",
    "unit": "units.UNIT_TASK",
    "dropin": "units.DROPIN",
    "timer": "timers.TIMER",
    "sysctl": "sysctl.SYSCTL",
    "mount": "mounts.MOUNT",
    "nftables": "nftables.NFTABLES",
    "certificate": "certificates.CERTIFICATE_TASK",
    "container": "containers.CONTAINER",
    "puppet": "scripts.PUPPET",
    "ansible": "scripts.ANSIBLE",
}
"""By the key that a task has, a module of this package and the driver in it. Marks on hosts store these keys."""


def module_of(name: str) -> str:
    return "moorage.tasks.remote." + DRIVERS[name].partition(".")[0]


@lru_cache(maxsize=None)
def driver_named(name: str) -> TaskDriver:
    driver: TaskDriver = getattr(import_module(module_of(name)), DRIVERS[name].partition(".")[2])
    return driver


def driver_of_mark(mark: dict[str, str]) -> TaskDriver | None:
    """None for a stamp, and for the mark of a driver that only a later release has."""
    return driver_named(mark["driver"]) if mark["driver"] in DRIVERS else None

"""Choosing a driver by URL."""

from pathlib import Path

from moorage.base.errors import refusal
from moorage.store.driver import Driver
from moorage.store.sqlite import SqliteDriver


def open_driver(url: str, base: Path) -> Driver:
    """The driver that a URL names. Nothing is connected or made until needed. A path is relative to `base`."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return SqliteDriver(base / Path(url.removeprefix("sqlite:")).expanduser())
    if scheme == "sqlite":
        return SqliteDriver(base / rest)
    raise refusal(f"there is no kind of store called '{scheme}'", "use sqlite://PATH")

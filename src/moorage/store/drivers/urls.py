"""Choosing a driver by URL. Each is imported only when it is chosen, since start-up time counts."""

import importlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from moorage.base.bundle import installing
from moorage.base.errors import refusal, suggest
from moorage.store.driver import StoreDriver, StoreError


class Registered(NamedTuple):
    """A driver's class, which takes the URL and the directory that relative paths start from."""

    module: str
    """Its module, in this package."""
    driver: str
    extra: str = ""
    """The extra of Moorage that installs its client library."""


SCHEMES = {
    "postgresql": Registered("postgres", "PostgresDriver", extra="postgresql"),
    "postgres": Registered("postgres", "PostgresDriver", extra="postgresql"),
    "etcd": Registered("etcd", "EtcdDriver"),
    "zookeeper": Registered("zookeeper", "ZooKeeperDriver", extra="zookeeper"),
}
# SQLite is the default, which a plain path names too.
_ALL_SCHEMES = ("sqlite", *SCHEMES)


def open_driver(url: str, base: Path) -> StoreDriver:
    """The driver that a URL names. Nothing is connected or made until needed. A path is relative to `base`."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return _sqlite(url.removeprefix("sqlite:"), base)
    if scheme == "sqlite":
        return _sqlite(rest, base)
    if scheme not in SCHEMES:
        called = f"called '{scheme}'" if re.fullmatch(r"[\w+.-]+", scheme) else "with such a URL"
        raise refusal(f"there is no kind of store {called}", suggest(scheme, _ALL_SCHEMES))
    registered = SCHEMES[scheme]
    try:
        module = importlib.import_module(f"moorage.store.drivers.{registered.module}")
    except ImportError:
        if not registered.extra:
            raise
        raise StoreError(
            f"this store needs Moorage's extra '{registered.extra}'; {installing(registered.extra)}"
        ) from None
    driver: StoreDriver = getattr(module, registered.driver)(url, base)
    return driver


def _sqlite(path: str, base: Path) -> StoreDriver:
    from moorage.store.drivers.sqlite import SqliteDriver

    for scheme in _ALL_SCHEMES:
        if path.startswith((f"{scheme}:", f"{scheme}//")):
            raise refusal(f"the store's URL lacks :// after '{scheme}'", f"write {scheme}://HOST/...")
    # Taken for a path, a login and its password would become a file's name, and be printed in every message.
    if ("@" in path or "=" in path) and re.search(r"^[^/]*:[^/]*@|(^|\s)(host|dbname|password)\s*=", path):
        raise refusal("the store's URL names a server and no scheme", "write SCHEME://USER@HOST/...")
    if "?" in path:
        option = re.split("[=&]", path.partition("?")[2])[0]
        raise refusal(f"the store's URL has an unknown option '{option}'", "SQLite takes none")
    if not path or "\0" in path:
        raise refusal("the store's URL names no file", "write sqlite://PATH")
    return SqliteDriver(base / os.path.expanduser(path))

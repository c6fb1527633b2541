"""Choosing a driver by URL. Each is imported only when it is chosen, since start-up time counts."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moorage.base.bundle import installing
from moorage.base.errors import refusal, suggest
from moorage.store.driver import Driver, StoreError

_SCHEMES = ("sqlite", "postgresql", "postgres", "etcd", "zookeeper")


def open_driver(url: str, base: Path) -> Driver:
    """The driver that a URL names. Nothing is connected or made until needed. A path is relative to `base`."""
    scheme, separator, rest = url.partition("://")
    if scheme == "sqlite" or not separator:
        return _sqlite(rest if separator else url.removeprefix("sqlite:"), base)
    if scheme in ("postgresql", "postgres"):
        with _extra("postgresql"):
            from moorage.store.drivers.postgres import PostgresDriver
        return PostgresDriver(url, base)
    if scheme == "etcd":
        from moorage.store.drivers.etcd import EtcdDriver

        return EtcdDriver(url, base)
    if scheme == "zookeeper":
        with _extra("zookeeper"):
            from moorage.store.drivers.zookeeper import ZooKeeperDriver
        return ZooKeeperDriver(url, base)
    called = f"called '{scheme}'" if re.fullmatch(r"[\w+.-]+", scheme) else "with such a URL"
    raise refusal(f"there is no kind of store {called}", suggest(scheme, _SCHEMES))


def _sqlite(path: str, base: Path) -> Driver:
    from moorage.store.drivers.sqlite import SqliteDriver

    if (slip := re.match(r"(\w+)(:|//)", path)) and slip[1] in _SCHEMES:
        raise refusal(f"the store's URL lacks :// after '{slip[1]}'", f"write {slip[1]}://HOST/...")
    # As the name of a file, a login would be made on the disk and printed in every message.
    if re.search(r"^[^/]*:[^/]*@|(^|\s)(host|dbname|password)\s*=", path):
        raise refusal("the store's URL names a server and no scheme", "write SCHEME://USER@HOST/...")
    if "?" in path:
        option = re.split("[=&]", path.partition("?")[2])[0]
        raise refusal(f"the store's URL has an unknown option '{option}'", "SQLite takes none")
    if not path or "\0" in path:
        raise refusal("the store's URL names no file", "write sqlite://PATH")
    return SqliteDriver(base / os.path.expanduser(path))


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise StoreError(f"this store needs Moorage's extra '{name}'; {installing(name)}") from None

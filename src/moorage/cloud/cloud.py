"""One region of one cloud."""

import importlib
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from moorage.base.errors import refusal
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.readable import Readable
from moorage.cloud.errors import CloudWarning
from moorage.cloud.registry import REGISTRY
from moorage.cloud.settings.config import Setting
from moorage.cloud.settings.services import official, parse_version, version_headers

if TYPE_CHECKING:
    from moorage.cloud.sweep import Orphan


class _Collections(Mapping[str, type[Readable[Any]]]):
    """The class of each collection, by name. Each is imported when it is first asked for, since most runs need few."""

    def __getitem__(self, name: str) -> type[Readable[Any]]:
        return _imported(name)

    def __contains__(self, name: object) -> bool:
        return name in REGISTRY

    def __iter__(self) -> Iterator[str]:
        return iter(REGISTRY)

    def __len__(self) -> int:
        return len(REGISTRY)


@cache
def _imported(name: str) -> type[Readable[Any]]:
    each = REGISTRY[name]
    collection: type[Readable[Any]] = getattr(importlib.import_module(f"moorage.cloud.{each.module}"), each.collection)
    return collection


COLLECTIONS = _Collections()


class Cloud(BaseCloud):
    """Made by `connect`. Any number of threads may share one."""

    def __repr__(self) -> str:
        return f"<cloud {self.name}{f', region {self.region}' if self.region else ''}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close idle connections. The object can still be used."""
        self._transport.close()

    @property
    def project_id(self) -> str:
        """The project that the login is for."""
        return self._transport.identity().project_id

    def settings(self) -> list[Setting]:
        """Every setting in force, and where it came from."""
        return self._transport.config.settings()

    def sweep(self, *, grace: float = 3600, dry_run: bool = False, timeout: float | None = None) -> "list[Orphan]":
        """Remove this owner's orphans that have been idle for `grace` seconds, and return them."""
        from moorage.cloud.sweep import Sweep

        if not grace >= 0:
            raise refusal(f"a period of grace cannot be {grace}", "give a number of seconds, zero or more")
        with self._transport.bounded(timeout):
            return Sweep(self, grace).run(dry_run)

    def request(
        self,
        service: str,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        microversion: str | None = None,
        timeout: float | None = None,
        warn: bool = True,
    ) -> Reply:
        """Send any request, to a path below the service's versioned URL. Clouds differ in what comes back."""
        name = official(service)
        method = method.upper()
        version = parse_version(microversion)
        if not path.startswith("/") or (microversion and not version):
            raise refusal(
                "this request is not valid", "give a path that starts with /, and a microversion such as 2.60"
            )
        if warn:
            warnings.warn(
                "cloud.request() is outside the stable interface; pass warn=False to accept that", CloudWarning, 2
            )
        headers = {**(version_headers(name, version) if version else {}), **(headers or {})}
        try:
            with self._transport.bounded(timeout):
                return self._transport.request(name, method, path, query=query, json=json, headers=headers)
        finally:
            if method not in ("GET", "HEAD"):
                self.forget()


class _CollectionAttribute:
    """An attribute such as `cloud.servers`. Type checkers learn these from exported.pyi."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, cloud: Cloud | None, owner: type) -> object:
        return self if cloud is None else cloud._of(_imported(self._name))


for _name in REGISTRY:
    setattr(Cloud, _name, _CollectionAttribute(_name))

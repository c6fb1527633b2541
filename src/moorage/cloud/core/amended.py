"""Requests that carry more of a service's own keys than the library has fields for."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw


class Amended:
    """A collection whose request to create carries further keys.

    `inside` goes into the resource's JSON, and `beside` next to it. Lists and mappings are joined with those there.
    `beside` also goes into each request whose method and body `also` accepts. A create may leave out the `optional`
    fields, which the library asks for and the service does not.
    """

    def __init__(
        self,
        collection: Collection[Any],
        inside: Raw,
        beside: Raw | None = None,
        *,
        optional: Iterable[str] = (),
        also: Callable[[str, Any], bool] = lambda method, body: False,
    ) -> None:
        api = collection._declared
        required = " ".join(name for name in api.required.split() if name not in optional)
        # The copy shares the original's caches and locks.
        self.collection: Any = copy.copy(collection)
        vars(self.collection).update(_declared=dataclasses.replace(api, required=required), _send=self._send)
        self.reply: Raw = {}
        self._original = collection
        self._inside = inside
        self._beside = beside or {}
        self._also = also

    def _send(self, method: str, path: str, **options: Any) -> Reply:
        api = self._original._api
        body = options.get("json")
        if body is not None and self._also(method, body):
            return self._original._send(method, path, **options | {"json": _joined(body, self._beside)})
        if body is None or (method, path) != ("POST", api.path):
            return self._original._send(method, path, **options)
        body = _joined(body, {api.one: self._inside} if api.one in body else self._inside)
        reply = self._original._send(method, path, **options | {"json": _joined(body, self._beside)})
        self.reply = self._original._unwrap(reply)
        return reply


def _joined(ours: Any, theirs: Any) -> Any:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return {**ours, **{key: _joined(ours.get(key), value) for key, value in theirs.items()}}
    if isinstance(ours, list) and isinstance(theirs, list):
        return ours + theirs
    return theirs

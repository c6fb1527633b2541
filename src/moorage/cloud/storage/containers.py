"""Swift's containers."""

import builtins
import contextlib
from collections.abc import Mapping
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.collection import Diff, collection_of, outcome
from moorage.cloud.core.records import Change, Raw, Result
from moorage.cloud.core.resource_api import Fields, ResourceApi
from moorage.cloud.errors import Conflict
from moorage.cloud.storage.swift import (
    HEADERS_KEY,
    NEWEST,
    SEGMENTS_SUFFIX,
    Container,
    StoredObject,
    SwiftCollection,
    header_keys,
    in_parallel,
    metadata_headers,
    metadata_in,
)

_PUBLIC = (".r:*", ".rlistings")


def _readers(reply: Reply) -> list[str]:
    return [entry for each in reply.headers.get("x-container-read", "").split(",") if (entry := each.strip())]


class Containers(SwiftCollection[Container]):
    _declared = ResourceApi(
        Container, "container", "object-store", "", "", "",
        wire={"id": "name", "size": "bytes"},
        canonical={"metadata": header_keys},
        fixed="name",
        found_by_name=True,
        editable="public metadata",
        queries="",
        marked_in="metadata",
        brief_list=True,
    )  # fmt: skip

    def empty(
        self, ref: str | Container, /, *, timeout: float | None = None, dry_run: bool = False
    ) -> Result[Container]:
        """Delete every object in it."""
        with self._transport.bounded(timeout):
            container = self.get(ref)
            objects = collection_of(self._cloud, StoredObject)
            found = objects._matching({"container": container.name})
            if not dry_run:
                in_parallel(lambda each: objects._remove(each, True), found)
            return outcome(self.get(container), {"count": Change(len(found), 0)} if found else {})

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        return self._listing("", {})

    def _raw(self, identifier: str) -> Raw | None:
        if "/" in identifier:
            raise refusal(f"'{identifier}' cannot name a container", "leave out the slash")
        if (reply := self._head(self._api.item(identifier))) is None:
            return None
        return {
            "name": identifier,
            "count": reply.headers.get("x-container-object-count"),
            "bytes": reply.headers.get("x-container-bytes-used"),
            "public": ".r:*" in _readers(reply),
            "metadata": metadata_in("x-container-meta-", reply),
            HEADERS_KEY: reply.headers,
        }

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> Container:
        if self._raw(wanted["name"]):
            raise Conflict(f"cloud {self._cloud.name} already has a container '{wanted['name']}'")
        metadata = {**wanted.get("metadata", {}), marks.KEY: mark or marks.new(self._cloud.owner)}
        access = {"X-Container-Read": ",".join(_PUBLIC)} if wanted.get("public") else {}
        self._send(
            "PUT", self._api.item(wanted["name"]), headers=metadata_headers("X-Container-Meta-", metadata) | access
        )
        return self.get(wanted["name"])

    def _apply(self, record: Container, diff: Diff) -> None:
        old, new = diff.get("metadata", ({}, {}))
        headers = metadata_headers("X-Container-Meta-", new) | {
            f"X-Remove-Container-Meta-{key}": "x" for key in old.keys() - new.keys()
        }
        if change := diff.get("public"):
            reply = self._send("HEAD", self._item(record), headers=NEWEST)
            others = [each for each in _readers(reply) if each not in _PUBLIC]
            readers = ",".join([*others, *(_PUBLIC if change.new else ())])
            if readers:
                headers["X-Container-Read"] = readers
            else:
                headers["X-Remove-Container-Read"] = "x"
        self._send("POST", self._item(record), headers=headers, repeatable=True)

    def _remove(self, record: Container, wait: bool) -> None:
        try:
            self._request_removal(record)
        except Conflict:
            raise Conflict(
                f"cloud {self._cloud.name}: container '{record.name}' holds objects; empty it first"
            ) from None
        if (store := self._by_id(record.name + SEGMENTS_SUFFIX)) and marks.is_part(store.mark):
            with contextlib.suppress(Conflict):
                self._request_removal(store)

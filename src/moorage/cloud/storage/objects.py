"""Swift's objects. An object's name is `CONTAINER/KEY`."""

import builtins
import contextlib
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.connection.wire import Reply, http_time
from moorage.cloud.core import transfer
from moorage.cloud.core.collection import Diff, parts_diff, without
from moorage.cloud.core.records import Change, Raw
from moorage.cloud.core.resource_api import Fields, ResourceApi, positive, segment
from moorage.cloud.core.transfer import Source
from moorage.cloud.errors import NotFound
from moorage.cloud.storage import segments
from moorage.cloud.storage.containers import Containers
from moorage.cloud.storage.swift import (
    HEADERS_KEY,
    NEWEST,
    StoredObject,
    SwiftCollection,
    header_keys,
    metadata_headers,
    metadata_in,
    object_path,
)

_SHA256_KEY = marks.PRIVATE_PREFIX + "sha256"
KEPT_HEADERS = ("content-disposition", "content-encoding", "cache-control", "x-delete-at", "x-object-manifest")


class Objects(SwiftCollection[StoredObject]):
    """The content is `file`, a path or a binary file, or `data`. `ensure` sends it only if it differs."""

    _declared = ResourceApi(
        StoredObject, "object", "object-store", "", "", "",
        wire={"id": "name", "size": "bytes", "modified_at": "last_modified", "sha256": f"metadata.{_SHA256_KEY}"},
        derived={"md5": lambda raw: None if raw.get("segmented") else raw.get("hash")},
        inputs={"file": transfer.as_file, "data": transfer.as_data, "segment_size": positive},
        canonical={"metadata": header_keys},
        fixed="name",
        found_by_name=True,
        editable="file data segment_size content_type metadata",
        queries="container",
        marked_in="metadata",
        affects="containers",
        brief_list=True,
        files="file",
        inside="containers",
    )  # fmt: skip

    def list(self, *, all_projects: bool = False, prefix: str = "", **filters: Any) -> builtins.list[StoredObject]:
        """The objects of one `container` whose keys start with the prefix, and whose fields equal the filters."""
        with self._transport.bounded():
            container = filters.pop("container", None)
            wanted = self._typed(filters, self._api.readable.converters, filters=True)
            self._api.check_complete({"container": container}, "container")
            where = self._typed(
                {"container": getattr(container, "name", container), "name": prefix}, ("container", "name")
            )
            found = self._records(self._pages({"container": where["container"], "prefix": where.get("name", "")}))
            return [record for record in found if not self._api.diff(record, wanted)]

    def stream(self, ref: str | StoredObject, /) -> Iterator[bytes]:
        """Its content as it arrives. If that proves damaged, the error comes after the last chunk."""
        name = ref if isinstance(ref, str) else ref.id
        try:
            reply, chunks = self._transport.stream("object-store", object_path(name))
        except NotFound:
            raise NotFound(f"cloud {self._cloud.name} has no object '{name}'") from None
        found = self._records([_described(name, reply)])[0]
        return transfer.verified(chunks, f"object '{name}'", found.size, found.md5, found.sha256, self._cloud._report)

    def download(
        self, ref: str | StoredObject, /, file: str | os.PathLike[str], *, timeout: float | None = None
    ) -> StoredObject:
        """Save it to a file, which appears only when it is whole and its checksum is right."""
        with self._transport.bounded(timeout):
            record = self.get(ref)
            transfer.save(self.stream(record), file)
            return record

    def _names(self) -> set[str]:
        return set()

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        container = query["container"]
        try:
            raws = self._listing(f"/{segment(container)}", without(query, "container"))
        except NotFound:
            raise self._cloud._of(Containers)._missing(container) from None
        return [
            {**raw, "name": f"{container}/{raw['name']}", "container": container, "segmented": "slo_etag" in raw}
            for raw in raws
        ]

    def _raw(self, identifier: str) -> Raw | None:
        reply = self._head(object_path(identifier))
        return reply and _described(identifier, reply)

    @contextlib.contextmanager
    def _with_open_files(self, wanted: Fields) -> Iterator[Fields]:
        if len(given := wanted.keys() & {"file", "data"}) > 1:
            raise refusal("an object cannot have both file and data", "give one")
        with transfer.opened(wanted[given.pop()]) if given else contextlib.nullcontext() as source:
            yield {**without(wanted, "data", "file"), "_source": source}

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        if not wanted["_source"]:
            raise refusal("an object needs its content", "give file or data")
        object_path(wanted["name"])
        self._cloud._of(Containers)._lookup(wanted["name"].partition("/")[0])
        return wanted

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> StoredObject:
        """Upload the object. As in swift itself, one of the same name is replaced."""
        name = wanted["name"]
        source = wanted["_source"]
        mark = mark or marks.new(self._cloud.owner)
        old = self._by_id(name)
        metadata = {**wanted.get("metadata", {}), marks.KEY: mark, _SHA256_KEY: source.digests().sha256}
        headers = metadata_headers("X-Object-Meta-", metadata)
        if wanted.get("content_type"):
            headers["Content-Type"] = wanted["content_type"]
        try:
            segments.upload(self._cloud, name, source, headers, mark, wanted.get("segment_size"))
        finally:
            self._forget()
        if old and old.segmented and old.mark:
            segments.remove(self._cloud, name, old.mark)
        return self.get(name)

    def _diff(self, record: StoredObject, wanted: Fields) -> Diff:
        diff = dict(super()._diff(record, wanted))
        source: Source | None = wanted.get("_source")
        if source:
            md5, sha256 = source.digests()
            if record.size != source.size or (record.md5 != md5 if record.md5 else record.sha256 != sha256):
                diff["sha256"] = Change(record.sha256, sha256)
        return diff

    def _converge(self, record: StoredObject, wanted: Fields, wait: bool, dry_run: bool) -> tuple[StoredObject, Diff]:
        if dry_run or "sha256" not in (diff := self._diff(record, wanted)):
            return super()._converge(record, wanted, wait, dry_run)
        metadata = diff["metadata"].new if "metadata" in diff else record.metadata
        return self._create(
            {"content_type": record.content_type, **wanted, "name": record.id, "metadata": metadata}, wait
        ), diff

    def _apply(self, record: StoredObject, diff: Diff) -> None:
        """Change the object's metadata. A POST replaces all of it, so what is to stay is sent again."""
        reply = self._send("HEAD", self._item(record), headers=NEWEST)
        private = {
            key: value
            for key, value in metadata_in("x-object-meta-", reply).items()
            if key.startswith(marks.PRIVATE_PREFIX)
        }
        headers = {name: reply.headers[name] for name in KEPT_HEADERS if name in reply.headers}
        headers |= metadata_headers(
            "X-Object-Meta-", {**(diff["metadata"].new if "metadata" in diff else record.metadata), **private}
        )
        if "content_type" in diff:
            headers["Content-Type"] = diff["content_type"].new
        self._send("POST", self._item(record), headers=headers, repeatable=True)

    def _item(self, record: StoredObject) -> str:
        return object_path(record.id)

    def _deleted_with(self, record: StoredObject) -> Diff:
        return (
            parts_diff(segments=segments.of_object(self._cloud, record.id, record.mark))
            if record.segmented and record.mark
            else {}
        )

    def _remove(self, record: StoredObject, wait: bool) -> None:
        """Delete the object, and its segments if we made them.

        Another tool's manifest may share its segments with other objects.
        """
        # A record from a list does not show the mark, nor that it is a manifest of the older kind.
        if not record.mark and (record.segmented or not record.size):
            record = self._by_id(record.id) or record
        self._request_removal(record)
        if record.segmented and record.mark:
            segments.remove(self._cloud, record.id, record.mark)


def _described(name: str, reply: Reply) -> Raw:
    headers = reply.headers
    modified = http_time(headers.get("last-modified", ""))
    return {
        "name": name,
        "container": name.partition("/")[0],
        "bytes": headers.get("content-length"),
        "content_type": headers.get("content-type"),
        "last_modified": modified and datetime.fromtimestamp(modified, UTC),
        "hash": headers.get("etag", "").strip('"'),
        "segmented": "x-static-large-object" in headers or "x-object-manifest" in headers,
        "metadata": metadata_in("x-object-meta-", reply),
        HEADERS_KEY: headers,
    }

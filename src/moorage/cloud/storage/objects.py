"""Containers and objects. An object's name is `CONTAINER/KEY`."""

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
from moorage.cloud.core.collection import Collection, Diff, going, outcome, without
from moorage.cloud.core.kind import Fields, Kind, positive, segment
from moorage.cloud.core.records import Change, FrozenMap, R, Raw, Record, Result, empty
from moorage.cloud.core.transfer import Source
from moorage.cloud.errors import Conflict, NotFound, Unavailable
from moorage.cloud.storage import segments
from moorage.cloud.storage.segments import object_path

_NEWEST = {"X-Newest": "true"}
_PUBLIC = (".r:*", ".rlistings")
_SHA256_KEY = marks.PRIVATE_PREFIX + "sha256"
_KEPT_HEADERS = ("content-disposition", "content-encoding", "cache-control", "x-delete-at", "x-object-manifest")


class Container(Record, frozen=True, kw_only=True):
    """A list leaves out `public`, `metadata` and `mark`, which cost a request each: `get` has them."""

    count: int = 0
    size: int = 0
    public: bool = False
    metadata: Mapping[str, str] = empty()
    mark: str = ""


class StoredObject(Record, frozen=True, kw_only=True):
    """A list leaves out `metadata`, `sha256` and `mark`. Only an object in one piece has an `md5`."""

    container: str = ""
    size: int = 0
    content_type: str = ""
    modified_at: datetime | None = None
    segmented: bool = False
    md5: str = ""
    sha256: str = ""
    metadata: Mapping[str, str] = empty()
    mark: str = ""


def _header_keys(metadata: Mapping[str, Any]) -> FrozenMap:
    """Metadata travels in headers, which keep neither case nor underscores."""
    for key, value in metadata.items():
        if (
            not (key.isascii() and key.replace("_", "").replace("-", "").replace(".", "").isalnum())
            or not str(value).isprintable()
        ):
            raise ValueError("keys of letters, digits, dots and dashes, and values of one line")
    return FrozenMap({key.lower().replace("_", "-"): (value or "").strip() or None for key, value in metadata.items()})


def _headers(prefix: str, metadata: Mapping[str, str]) -> dict[str, str]:
    # HTTP libraries write headers as Latin-1, and swift keeps the bytes.
    return {prefix + key.replace("_", "-"): value.encode().decode("latin-1") for key, value in metadata.items()}


def _metadata(prefix: str, reply: Reply) -> Raw:
    found = {key.removeprefix(prefix): value for key, value in reply.headers.items() if key.startswith(prefix)}
    return {
        key.replace("-", "_") if key.startswith("moorage-") else key: value.encode("latin-1").decode(errors="replace")
        for key, value in found.items()
    }


def _readers(reply: Reply) -> list[str]:
    return [entry for each in reply.headers.get("x-container-read", "").split(",") if (entry := each.strip())]


class _Swift(Collection[R]):
    def _listing(self, path: str, query: Mapping[str, Any]) -> builtins.list[Raw]:
        """Swift gives no link to a next page, and its page size is the deployer's."""
        raws: builtins.list[Raw] = []
        most = segments.limits(self._cloud).page
        while page := self._send(
            "GET", path, query={**query, "format": "json", "marker": raws[-1]["name"] if raws else ""}
        ).json():
            with self._understood():
                if raws and page[-1]["name"] == raws[-1]["name"]:
                    raise Unavailable(
                        f"cloud {self._cloud.name} gives the same page of its {self._kind.noun} list again"
                    )
            raws += page
            if len(page) < most:
                break
        return raws

    def _head(self, path: str) -> Reply | None:
        """Without asking for the newest, swift answers from any one copy, which may have missed a write."""
        try:
            return self._send("HEAD", path, headers=_NEWEST)
        except NotFound:
            return None


class Containers(_Swift[Container]):
    _declared = Kind(
        Container, "container", "object-store", "", "", "",
        wire={"id": "name", "size": "bytes"},
        canonical={"metadata": _header_keys},
        fixed="name",
        found_by_name=True,
        editable="public metadata",
        queries="",
        marked_in="metadata",
    )  # fmt: skip

    def empty(
        self, ref: str | Container, /, *, timeout: float | None = None, dry_run: bool = False
    ) -> Result[Container]:
        """Delete every object in it."""
        with self._transport.bounded(timeout):
            container, objects = self.get(ref), self._cloud.objects
            found = objects._matching({"container": container.name})
            if not dry_run:
                segments.in_parallel(lambda each: objects._remove(each, True), found)
            return outcome(self.get(container), {"count": Change(len(found), 0)} if found else {})

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        return self._listing("", {})

    def _raw(self, identifier: str) -> Raw | None:
        if "/" in identifier:
            raise refusal(f"'{identifier}' cannot name a container", "leave out the slash")
        if (reply := self._head(self._kind.item(identifier))) is None:
            return None
        return {
            "name": identifier,
            "count": reply.headers.get("x-container-object-count"),
            "bytes": reply.headers.get("x-container-bytes-used"),
            "public": ".r:*" in _readers(reply),
            "metadata": _metadata("x-container-meta-", reply),
        }

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> Container:
        if self._raw(wanted["name"]):
            raise Conflict(f"cloud {self._cloud.name} already has a container '{wanted['name']}'")
        metadata = {**wanted.get("metadata", {}), marks.KEY: mark or marks.new(self._cloud.owner)}
        access = {"X-Container-Read": ",".join(_PUBLIC)} if wanted.get("public") else {}
        self._send("PUT", self._kind.item(wanted["name"]), headers=_headers("X-Container-Meta-", metadata) | access)
        return self.get(wanted["name"])

    def _apply(self, record: Container, diff: Diff) -> None:
        old, new = diff.get("metadata", ({}, {}))
        headers = _headers("X-Container-Meta-", new) | {
            f"X-Remove-Container-Meta-{key}": "x" for key in old.keys() - new.keys()
        }
        if change := diff.get("public"):
            reply = self._send("HEAD", self._item(record), headers=_NEWEST)
            others = [each for each in _readers(reply) if each not in _PUBLIC]
            readers = ",".join([*others, *(_PUBLIC if change.new else ())])
            headers |= {"X-Container-Read": readers} if readers else {"X-Remove-Container-Read": "x"}
        self._send("POST", self._item(record), headers=headers, repeatable=True)

    def _remove(self, record: Container, wait: bool) -> None:
        try:
            self._request_removal(record)
        except Conflict:
            raise Conflict(
                f"cloud {self._cloud.name}: container '{record.name}' holds objects; empty it first"
            ) from None
        if (store := self._by_id(record.name + segments.SUFFIX)) and marks.is_part(store.mark):
            with contextlib.suppress(Conflict):
                self._request_removal(store)


class Objects(_Swift[StoredObject]):
    """The content is `file`, a path or a binary file, or `data`. `ensure` sends it only if it differs."""

    _declared = Kind(
        StoredObject, "object", "object-store", "", "", "",
        wire={"id": "name", "size": "bytes", "modified_at": "last_modified", "sha256": f"metadata.{_SHA256_KEY}"},
        derived={"md5": lambda raw: None if raw.get("segmented") else raw.get("hash")},
        inputs={"file": transfer.as_file, "data": transfer.as_data, "segment_size": positive},
        canonical={"metadata": _header_keys},
        fixed="name",
        found_by_name=True,
        editable="file data segment_size content_type metadata",
        queries="container",
        marked_in="metadata",
        affects="containers",
    )  # fmt: skip

    def list(self, *, all_projects: bool = False, prefix: str = "", **filters: Any) -> builtins.list[StoredObject]:
        """The objects of one `container` whose keys start with the prefix, and whose fields equal the filters."""
        with self._transport.bounded():
            container = filters.pop("container", None)
            wanted = self._typed(filters, self._kind.readable.converters, filters=True)
            self._kind.check_complete({"container": container}, "container")
            where = self._typed(
                {"container": getattr(container, "name", container), "name": prefix}, ("container", "name")
            )
            found = self._records(self._pages({"container": where["container"], "prefix": where.get("name", "")}))
            return [record for record in found if not self._kind.diff(record, wanted)]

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
            raise self._cloud.containers._missing(container) from None
        return [
            {**raw, "name": f"{container}/{raw['name']}", "container": container, "segmented": "slo_etag" in raw}
            for raw in raws
        ]

    def _raw(self, identifier: str) -> Raw | None:
        reply = self._head(object_path(identifier))
        return reply and _described(identifier, reply)

    @contextlib.contextmanager
    def _opening(self, wanted: Fields) -> Iterator[Fields]:
        if len(given := wanted.keys() & {"file", "data"}) > 1:
            raise refusal("an object cannot have both file and data", "give one")
        with transfer.opened(wanted[given.pop()]) if given else contextlib.nullcontext() as source:
            yield {**without(wanted, "data", "file"), "_source": source}

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        if not wanted["_source"]:
            raise refusal("an object needs its content", "give file or data")
        object_path(wanted["name"])
        self._cloud.containers._lookup(wanted["name"].partition("/")[0])
        return wanted

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> StoredObject:
        """As in swift itself, one of the same name is replaced."""
        name, source = wanted["name"], wanted["_source"]
        mark, old = mark or marks.new(self._cloud.owner), self._by_id(name)
        metadata = {**wanted.get("metadata", {}), marks.KEY: mark, _SHA256_KEY: source.digests().sha256}
        headers = _headers("X-Object-Meta-", metadata)
        headers |= {"Content-Type": wanted["content_type"]} if wanted.get("content_type") else {}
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
        """A POST replaces all metadata, so what is to stay is sent again."""
        reply = self._send("HEAD", self._item(record), headers=_NEWEST)
        private = {
            key: value
            for key, value in _metadata("x-object-meta-", reply).items()
            if key.startswith(marks.PRIVATE_PREFIX)
        }
        headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
        headers |= _headers(
            "X-Object-Meta-", {**(diff["metadata"].new if "metadata" in diff else record.metadata), **private}
        )
        headers |= {"Content-Type": diff["content_type"].new} if "content_type" in diff else {}
        self._send("POST", self._item(record), headers=headers, repeatable=True)

    def _item(self, record: StoredObject) -> str:
        return object_path(record.id)

    def _going_along(self, record: StoredObject) -> Diff:
        return (
            going(segments=segments.doomed(self._cloud, record.id, record.mark))
            if record.segmented and record.mark
            else {}
        )

    def _remove(self, record: StoredObject, wait: bool) -> None:
        """Segments go only if we made them: another's manifest may share its own with other objects."""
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
        "metadata": _metadata("x-object-meta-", reply),
    }

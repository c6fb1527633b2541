"""Uploads to swift. What is too large for one object goes in segments, several at a time, under a manifest."""

from __future__ import annotations

import contextlib
import contextvars
import math
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.core.collection import undoing
from moorage.cloud.core.kind import segment
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.transfer import Meter, Source, Upload
from moorage.cloud.errors import Conflict, Failed, Forbidden, LoginFailed, NotFound, NotOffered, Rejected

if TYPE_CHECKING:
    from moorage.cloud.cloud import Cloud

T = TypeVar("T")
U = TypeVar("U")
SUFFIX = "_segments"
# Where an image waits for the task that imports it. Each has its own container, which goes when it is done.
TASKS_PREFIX, TASKS_KEY = "moorage-import-", "image"
_USUAL_SEGMENT = 128 << 20
_AT_ONCE = 4
_VERSIONING = ("x-versions-location", "x-history-location", "x-versions-enabled")


class Limits(NamedTuple):
    """The defaults are for a store that does not describe itself. A `page` of 0 is unknown."""

    largest: int = 5 << 30
    page: int = 0
    static_manifests: bool = True
    most_segments: int = 1000
    least_segment: int = 1


def limits(cloud: Cloud) -> Limits:
    def fetch() -> Limits:
        transport = cloud._transport
        url = re.sub(r"/v1(\.0)?(/.*)?$", "", transport.endpoint("object-store").url) + "/info"
        with contextlib.suppress(
            NotFound, Forbidden, LoginFailed, Rejected, Conflict, NotOffered, LookupError, TypeError
        ):
            info = transport.request("object-store", "GET", url).json()
            swift, slo = info["swift"], info.get("slo", {})
            page = min(swift.get("container_listing_limit", 0), swift.get("account_listing_limit", 0))
            most, least = slo.get("max_manifest_segments", 1000), slo.get("min_segment_size", 1)
            return Limits(swift["max_file_size"], page, "slo" in info, most, least)
        return Limits()

    return cloud._discovered.get("object limits", 600, fetch)


def segment_size(size: int, asked: int | None, limit: Limits) -> int:
    needed = math.ceil(size / limit.most_segments) if limit.static_manifests else 0
    if needed > limit.largest:
        most = limit.largest * limit.most_segments
        raise refusal(f"the cloud takes objects of at most {most} bytes, and this has {size}", "split it")
    return min(max(asked or _USUAL_SEGMENT, needed, limit.least_segment), limit.largest)


def object_path(name: str) -> str:
    container, _, key = name.partition("/")
    if not container or not key:
        raise refusal(f"'{name}' does not name an object", "write CONTAINER/KEY")
    steps = list(map(segment, key.split("/")))
    # HTTP libraries drop the steps `.` and `..` from a path, so such a key goes as one step.
    return f"/{segment(container)}/{segment(key) if {'.', '..'} & set(key.split('/')) else '/'.join(steps)}"


def prefix_of(mark: str) -> str:
    """Where one upload's segments are. The object's key follows, so that a sweep can find their manifest."""
    return "/".join(mark.split(":")[:3]) + "/"


def upload(cloud: Cloud, name: str, source: Source, headers: Mapping[str, str], mark: str, asked: int | None) -> None:
    limit = limits(cloud)
    size, meter = (
        segment_size(source.size, asked, limit),
        Meter(f"uploading object '{name}'", source.size, cloud._report),
    )
    if source.size <= size:
        # With the checksum sent ahead, swift keeps the old object if the new one arrives damaged.
        _put(cloud, name, Upload(source, meter), {**headers, "ETag": source.digests().md5})
        return
    container, _, key = name.partition("/")
    store = container + SUFFIX
    if cloud.containers._by_id(store) is None:
        with contextlib.suppress(Conflict):
            cloud.containers._create({"name": store}, True, marks.for_parts("", mark.removesuffix(":part")))
    folder = f"{store}/{prefix_of(mark)}{key}/"
    sent: list[str] = []

    def send(offset: int) -> Raw:
        piece = Upload(source, meter, offset, min(size, source.size - offset))
        sent.append(path := f"{folder}{offset // size:06d}")
        _put(cloud, path, piece, {})
        return {"path": path, "etag": piece.md5, "size_bytes": len(piece)}

    def undo() -> None:
        # The manifest may have arrived although its reply did not, and then the segments are in use.
        if not ((now := cloud.objects._by_id(name)) and now.mark == mark):
            in_parallel(lambda path: _delete(cloud, path), sent)

    with undoing(f"the segments under {folder}", undo):
        manifest = in_parallel(send, range(0, source.size, size))
        if limit.static_manifests:
            body, query = msgspec.json.encode(manifest), {"multipart-manifest": "put"}
            cloud._transport.request(
                "object-store", "PUT", object_path(name), query=query, body=lambda: body, headers=headers
            )
        else:
            cloud._transport.request(
                "object-store", "PUT", object_path(name), headers={**headers, "X-Object-Manifest": quote(folder)}
            )


def keeps_versions(cloud: Cloud, container: str) -> bool:
    """Then an older version of an object may still use its segments."""
    reply = cloud.containers._head(f"/{segment(container)}")
    return reply is not None and any(name in reply.headers for name in _VERSIONING)


def doomed(cloud: Cloud, name: str, mark: str) -> Sequence[Record]:
    """The segments that go with an object of ours."""
    container, _, key = name.partition("/")
    if not keeps_versions(cloud, container):
        with contextlib.suppress(NotFound):
            return cloud.objects.list(container=container + SUFFIX, prefix=f"{prefix_of(mark)}{key}/")
    return []


def remove(cloud: Cloud, name: str, mark: str) -> None:
    in_parallel(lambda each: _delete(cloud, each.id), doomed(cloud, name, mark))


def _put(cloud: Cloud, name: str, piece: Upload, headers: Mapping[str, str]) -> None:
    reply = cloud._transport.request("object-store", "PUT", object_path(name), body=piece.body, headers=headers)
    if reply.headers.get("etag", piece.md5).strip('"') != piece.md5:
        raise Failed(f"cloud {cloud.name}: {name} arrived damaged; try again")


def _delete(cloud: Cloud, name: str) -> None:
    with contextlib.suppress(NotFound):
        cloud._transport.request("object-store", "DELETE", object_path(name))


def in_parallel(work: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """Each under the caller's deadline. After a failure nothing more is begun, and nothing is left running."""
    pool = ThreadPoolExecutor(_AT_ONCE, "moorage-cloud")
    try:
        futures: list[Any] = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)

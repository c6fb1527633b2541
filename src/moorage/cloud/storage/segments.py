"""Uploads to swift. What is too large for one object goes in segments, several at a time, under a manifest."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import msgspec

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.collection import collection_of, undoing
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.resource_api import segment
from moorage.cloud.core.transfer import Meter, Source, Upload
from moorage.cloud.errors import Conflict, Failed, NotFound
from moorage.cloud.storage.containers import Containers
from moorage.cloud.storage.swift import (
    SEGMENTS_SUFFIX,
    Limits,
    StoredObject,
    in_parallel,
    limits,
    object_path,
)

_USUAL_SEGMENT = 128 << 20
_VERSIONING = ("x-versions-location", "x-history-location", "x-versions-enabled")


def segment_size(size: int, asked: int | None, limit: Limits) -> int:
    needed = math.ceil(size / limit.most_segments) if limit.static_manifests else 0
    if needed > limit.largest:
        most = limit.largest * limit.most_segments
        raise refusal(f"the cloud takes objects of at most {most} bytes, and this has {size}", "split it")
    return min(max(asked or _USUAL_SEGMENT, needed, limit.least_segment), limit.largest)


def prefix_of(mark: str) -> str:
    """Where one upload's segments are. The object's key follows, so that a sweep can find their manifest."""
    return "/".join(mark.split(":")[:3]) + "/"


def upload(
    cloud: BaseCloud, name: str, source: Source, headers: Mapping[str, str], mark: str, asked: int | None
) -> None:
    limit = limits(cloud)
    size = segment_size(source.size, asked, limit)
    meter = Meter(f"uploading object '{name}'", source.size, cloud._report)
    if source.size <= size:
        # With the checksum sent ahead, swift keeps the old object if the new one arrives damaged.
        _put(cloud, name, Upload(source, meter), {**headers, "ETag": source.digests().md5})
        return
    container, _, key = name.partition("/")
    store = container + SEGMENTS_SUFFIX
    if cloud._of(Containers)._by_id(store) is None:
        with contextlib.suppress(Conflict):
            cloud._of(Containers)._create({"name": store}, True, marks.for_parts("", mark.removesuffix(":part")))
    folder = f"{store}/{prefix_of(mark)}{key}/"
    sent: list[str] = []

    def send(offset: int) -> Raw:
        piece = Upload(source, meter, offset, min(size, source.size - offset))
        sent.append(path := f"{folder}{offset // size:06d}")
        _put(cloud, path, piece, {})
        return {"path": path, "etag": piece.md5, "size_bytes": len(piece)}

    def undo() -> None:
        # The manifest may have arrived although its reply did not, and then the segments are in use.
        if not ((now := collection_of(cloud, StoredObject)._by_id(name)) and now.mark == mark):
            in_parallel(lambda path: _delete(cloud, path), sent)

    with undoing(f"the segments under {folder}", undo):
        manifest = in_parallel(send, range(0, source.size, size))
        if limit.static_manifests:
            body = msgspec.json.encode(manifest)
            query = {"multipart-manifest": "put"}
            cloud._transport.request(
                "object-store", "PUT", object_path(name), query=query, body=lambda: body, headers=headers
            )
        else:
            cloud._transport.request(
                "object-store", "PUT", object_path(name), headers={**headers, "X-Object-Manifest": quote(folder)}
            )


def keeps_versions(cloud: BaseCloud, container: str) -> bool:
    """Whether the container keeps old versions of its objects, which may still use their segments."""
    reply = cloud._of(Containers)._head(f"/{segment(container)}")
    return reply is not None and any(name in reply.headers for name in _VERSIONING)


def of_object(cloud: BaseCloud, name: str, mark: str) -> Sequence[Record]:
    """The segments that go with an object of ours."""
    container, _, key = name.partition("/")
    if not keeps_versions(cloud, container):
        with contextlib.suppress(NotFound):
            return collection_of(cloud, StoredObject).list(
                container=container + SEGMENTS_SUFFIX, prefix=f"{prefix_of(mark)}{key}/"
            )
    return []


def remove(cloud: BaseCloud, name: str, mark: str) -> None:
    in_parallel(lambda each: _delete(cloud, each.id), of_object(cloud, name, mark))


def _put(cloud: BaseCloud, name: str, piece: Upload, headers: Mapping[str, str]) -> None:
    reply = cloud._transport.request("object-store", "PUT", object_path(name), body=piece.body, headers=headers)
    if reply.headers.get("etag", piece.md5).strip('"') != piece.md5:
        raise Failed(f"cloud {cloud.name}: {name} arrived damaged; try again")


def _delete(cloud: BaseCloud, name: str) -> None:
    with contextlib.suppress(NotFound):
        cloud._transport.request("object-store", "DELETE", object_path(name))

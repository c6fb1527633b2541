"""Finds what an interrupted run left behind: only what bears our mark, and only after a period of grace."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from moorage.cloud import marks
from moorage.cloud.compute.servers import Servers
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Record
from moorage.cloud.errors import CloudError, Forbidden, NotFound, NotOffered
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Ports
from moorage.cloud.storage import segments
from moorage.cloud.storage.containers import Containers
from moorage.cloud.storage.images import Images
from moorage.cloud.storage.objects import Objects
from moorage.cloud.storage.swift import SEGMENTS_SUFFIX, TASKS_KEY, TASKS_PREFIX, StoredObject
from moorage.cloud.storage.volumes import Volumes


class Orphan(NamedTuple):
    """A resource that an interrupted run left behind.

    `error` says why it could not be removed, if it could not. One that is `kept` may hold data, and stays.
    """

    kind: str
    resource: Record
    reason: str
    error: str = ""
    kept: bool = False


Found = Iterator[tuple[Collection[Any], Any, str]]


class Sweep:
    def __init__(self, cloud: BaseCloud, grace: float) -> None:
        self._cloud = cloud
        self._grace = grace
        self._living: set[str] = set()

    def run(self, dry_run: bool, only: Collection[Any] | None = None) -> list[Orphan]:
        orphans = []
        # Servers come first: the rest is judged by them.
        for search in (self._servers, self._floating_ips, self._ports, self._volumes, self._images, self._objects):
            try:
                found = [each for each in search() if only in (None, each[0])]
            except (NotOffered, Forbidden):
                if search == self._servers and self._cloud.offers("compute"):
                    raise
                continue
            for collection, record, reason in found:
                if collection is self._cloud._of(Volumes) and not self._cloud._of(Volumes)._is_unused(record):
                    orphans.append(Orphan("volume", record, f"{reason}, but it may hold data, so it stays", kept=True))
                    continue
                error = ""
                try:
                    if not dry_run:
                        collection._remove(record, True)
                except CloudError as trouble:
                    error = str(trouble)
                orphans.append(Orphan(collection._api.noun, record, reason, error))
        return orphans

    def _is_old(self, when: datetime | None) -> bool:
        # The cloud's clock is known only to the second.
        return when is not None and (not self._grace or self._cloud._transport.now() - when.timestamp() >= self._grace)

    def _ours(self, collection: Collection[Any]) -> list[Any]:
        owner = self._cloud.owner
        found = [
            each for each in collection._matching({}) if marks.belongs_to(each.mark, owner) and collection._is_own(each)
        ]
        return [each for each in found if self._is_old(getattr(each, "updated_at", None) or each.created_at)]

    def _has_no_server(self, mark: str) -> bool:
        return marks.is_part(mark) and mark not in self._living and self._cloud.offers("compute")

    def _servers(self) -> Found:
        cloud = self._cloud
        servers = cloud._of(Servers)._matching({})
        cloud._of(Servers)._refuse_nameless([each.id for each in servers if each.status == "UNKNOWN" and not each.name])
        for server in servers:
            self._living.add(marks.for_parts(cloud.owner, server.mark, server.id))
            never_ran = server.status == "ERROR" and not server.launched_at
            if never_ran and marks.belongs_to(server.mark, cloud.owner) and self._is_old(server.updated_at):
                yield cloud._of(Servers), server, "it failed to build"

    def _floating_ips(self) -> Found:
        ips = self._cloud._of(FloatingIPs)
        for each in self._ours(ips):
            # A name makes it a reservation.
            if each.name or marks.is_kept(each.mark):
                continue
            if not each.port_id:
                yield ips, each, "it points at nothing"
            elif not each.server_id and self._has_no_server(each.mark):
                port = self._cloud._of(Ports)._by_id(each.port_id)
                if port and port.mark == each.mark:
                    yield ips, each, "its server is gone"

    def _ports(self) -> Found:
        for port in self._ours(self._cloud._of(Ports)):
            if not port.device_id and self._has_no_server(port.mark):
                yield self._cloud._of(Ports), port, "its server is gone"

    def _volumes(self) -> Found:
        for volume in self._ours(self._cloud._of(Volumes)):
            if volume.status in ("available", "error") and self._has_no_server(volume.mark):
                yield self._cloud._of(Volumes), volume, "its server is gone"

    def _images(self) -> Found:
        for image in self._ours(self._cloud._of(Images)):
            if image.status in ("queued", "uploading", "killed"):
                yield self._cloud._of(Images), image, "its upload never finished"

    def _objects(self) -> Found:
        cloud = self._cloud
        objects = self._cloud._of(Objects)
        for container in cloud._of(Containers)._matching({}):
            if container.name.endswith(SEGMENTS_SUFFIX):
                if not segments.keeps_versions(self._cloud, container.name.removesuffix(SEGMENTS_SUFFIX)):
                    yield from self._segments(container.name)
            elif container.name.startswith(TASKS_PREFIX):
                each = objects.find(f"{container.name}/{TASKS_KEY}")
                ours = each and marks.is_part(each.mark) and marks.belongs_to(each.mark, cloud.owner)
                if each and ours and self._is_old(each.modified_at):
                    yield objects, each, "its image import has ended"
                    yield cloud._of(Containers), container, "its image import has ended"

    def _segments(self, store: str) -> Found:
        objects = self._cloud._of(Objects)
        uploads = dict[tuple[str, str], list[StoredObject]]()
        for piece in objects.list(container=store, prefix=f"moorage/{self._cloud.owner}/"):
            _, *mark, rest = piece.id.split("/", 4)
            uploads.setdefault((":".join(mark), rest.rpartition("/")[0]), []).append(piece)
        container = store.removesuffix(SEGMENTS_SUFFIX)
        unclaimed = dict[str, list[StoredObject]]()
        for (upload, key), pieces in uploads.items():
            if key and all(self._is_old(piece.modified_at) for piece in pieces):
                manifest = objects.find(f"{container}/{key}")
                # A manifest whose metadata another tool has replaced has lost its mark, and may still use them.
                if not (manifest and manifest.segmented and (not manifest.mark or manifest.mark.startswith(upload))):
                    unclaimed[upload] = pieces
        for upload, pieces in unclaimed.items():
            if upload not in self._uploads_in_use:
                yield from ((objects, piece, "no object uses it") for piece in pieces)

    @cached_property
    def _uploads_in_use(self) -> set[str]:
        """The uploads whose segments some object uses, even one that was renamed, copied or moved."""
        objects = self._cloud._of(Objects)
        found = set()
        for container in self._cloud._of(Containers)._matching({}):
            with suppress(NotFound):
                for listed in objects.list(container=container.name):
                    if (listed.segmented or not listed.size) and (it := objects.find(listed)) and it.segmented:
                        found.add(it.mark.removesuffix(":part"))
        return found

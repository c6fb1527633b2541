"""Containers and objects."""

from collections.abc import Mapping
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud.core.records import Raw
from moorage.cloud.shade.choosing import filtered, named
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import ref
from moorage.cloud.shade.results import Headers, Munch
from moorage.cloud.storage import swift
from moorage.cloud.storage.objects import KEPT_HEADERS

_META = "x-object-meta-"
_USUAL_SEGMENT = 1 << 30


def _object_name(container: Any, name: str) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"give a container, and an object's name in it, not {name!r}")
    return f"{ref(container)}/{name}"


def _as_headers(metadata: Mapping[str, Any] | None, headers: Raw) -> dict[str, str]:
    texts = {key.lower().replace("_", "-"): str(value) for key, value in headers.items()}
    return texts | swift.metadata_headers(_META, {key.lower(): str(it) for key, it in (metadata or {}).items()})


class Objects(Derived):
    def get_container(self, name: Any, skip_cache: bool = False) -> Headers | None:
        """Its headers, and the record's fields."""
        containers = self.cloud.containers
        record = containers.find(ref(name))
        reply = record and containers._head(containers._item(record))
        return Headers({**self._result(record, {}), **reply.headers}) if record and reply else None

    def create_container(self, name: str, public: bool = False) -> Headers | None:
        """One that exists is left as it is."""
        if self.cloud.containers.find(name) is None:
            self.cloud.containers.ensure(name, public=public)
        return self.get_container(name)

    def update_container(self, name: Any, headers: Mapping[str, str]) -> None:
        self._write("object-store", "POST", self.cloud.containers._api.item(ref(name)), headers=headers)

    def set_container_access(self, name: Any, access: str) -> None:
        if access not in ("public", "private"):
            raise refusal(f"a container's access cannot be '{access}'", "give public or private")
        self.cloud.containers.update(ref(name), public=access == "public")

    def get_container_access(self, name: Any) -> str:
        return "public" if self.cloud.containers.get(ref(name)).public else "private"

    def get_object_capabilities(self) -> Munch:
        return Munch(swift.capabilities(self.cloud))

    def get_object_segment_size(self, segment_size: int | None) -> int:
        limits = swift.limits(self.cloud)
        return min(max(segment_size or _USUAL_SEGMENT, limits.least_segment), limits.largest)

    def list_objects(self, container: str, full_listing: bool = True, prefix: str | None = None) -> list[Munch]:
        """As in shade, each one's `name` is its key."""
        found = [self._result(each, {}) for each in self.cloud.objects.list(container=container, prefix=prefix or "")]
        return [
            Munch(
                each, name=each.name.partition("/")[2], bytes=each.size, hash=each.md5, last_modified=each.modified_at
            )
            for each in found
        ]

    def search_objects(self, container: str, name: str | None = None, filters: Any = None) -> Any:
        return filtered(named(self.list_objects(container), name), filters)

    def create_object(
        self, container: str, name: str, filename: Any = None, md5: str | None = None, sha256: str | None = None,
        segment_size: int | None = None, use_slo: bool = True, metadata: Any = None, *, data: Any = None,
        **headers: Any,
    ) -> None:  # fmt: skip
        """The container is made if it is missing. Nothing is uploaded if the object has that content already."""
        self.create_container(container.partition("/")[0])
        content = {"file": filename or name} if data is None else {"data": data}
        size = segment_size and self.get_object_segment_size(int(segment_size))
        self.cloud.objects.ensure(_object_name(container, name), segment_size=size, metadata=metadata, **content)
        if headers:
            self.update_object(container, name, **headers)

    def is_object_stale(
        self, container: str, name: str, filename: Any, file_md5: str | None = None, file_sha256: str | None = None
    ) -> bool:
        objects = self.cloud.objects
        whole = _object_name(container, name)
        return objects.find(whole) is None or objects.ensure(whole, file=filename, dry_run=True).changed

    def get_object_metadata(self, container: str, name: str) -> Headers | None:
        reply = self.cloud.objects._head(swift.object_path(_object_name(container, name)))
        return reply and Headers(reply.headers)

    def update_object(self, container: str, name: str, metadata: Any = None, **headers: Any) -> None:
        """Swift replaces all of an object's metadata, so what is not given is sent again."""
        stored = self.get_object_metadata(container, name) or Headers()
        kept = {key: value for key, value in stored.items() if key.startswith(_META) or key in KEPT_HEADERS}
        path = swift.object_path(_object_name(container, name))
        self._write("object-store", "POST", path, headers=kept | _as_headers(metadata, headers))

    def get_object(
        self, container: str, obj: str, query_string: None = None, resp_chunk_size: int = 1024, outfile: Any = None
    ) -> tuple[Headers, str | None] | None:
        """Its headers and its text. With `outfile`, a path or a binary file, the content goes there instead."""
        if query_string:
            raise TypeError("get_object does not take 'query_string'")
        objects = self.cloud.objects
        whole = _object_name(container, obj)
        if (headers := self.get_object_metadata(container, obj)) is None:
            return None
        if outfile is None:
            try:
                return headers, b"".join(objects.stream(whole)).decode()
            except UnicodeDecodeError:
                raise refusal(f"object '{whole}' is not text in UTF-8", "give outfile to save it") from None
        if hasattr(outfile, "write"):
            outfile.writelines(objects.stream(whole))
            outfile.flush()
        else:
            objects.download(whole, outfile)
        return headers, None

    def delete_object(
        self, container: Any, name: str, meta: Any = None, *, wait: bool = False, timeout: float | None = None
    ) -> bool:
        return self.cloud.objects.delete(_object_name(container, name), wait=wait, timeout=timeout).changed

"""What swift's containers and objects share: their records, paths and limits, and metadata in headers."""

import builtins
import contextlib
import contextvars
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import FrozenMap, R, Raw, Record, empty
from moorage.cloud.core.resource_api import segment
from moorage.cloud.errors import Conflict, Forbidden, LoginFailed, NotFound, NotOffered, Rejected, Unavailable

T = TypeVar("T")
U = TypeVar("U")
SEGMENTS_SUFFIX = "_segments"
# Where an image waits for the task that imports it. Each has its own container, which goes when it is done.
TASKS_PREFIX = "moorage-import-"
TASKS_KEY = "image"
_AT_ONCE = 4
NEWEST = {"X-Newest": "true"}
# Where the headers are, in the JSON that is made of a reply to HEAD.
HEADERS_KEY = marks.PRIVATE_PREFIX + "headers"


class Container(Record, frozen=True, kw_only=True):
    """A container of objects.

    A list leaves out `public`, `metadata` and `mark`, which cost a request each: `get` has them.
    """

    count: int = 0
    size: int = 0
    public: bool = False
    metadata: Mapping[str, str] = empty()
    mark: str = ""


class StoredObject(Record, frozen=True, kw_only=True):
    """An object in a container.

    A list leaves out `metadata`, `sha256` and `mark`. Only an object in one piece has an `md5`.
    """

    container: str = ""
    size: int = 0
    content_type: str = ""
    modified_at: datetime | None = None
    segmented: bool = False
    md5: str = ""
    sha256: str = ""
    metadata: Mapping[str, str] = empty()
    mark: str = ""


class Limits(NamedTuple):
    """An object store's limits.

    The defaults are for one that does not describe itself, and a `page` of 0 is unknown.
    """

    largest: int = 5 << 30
    page: int = 0
    static_manifests: bool = True
    most_segments: int = 1000
    least_segment: int = 1


def capabilities(cloud: BaseCloud) -> Any:
    transport = cloud._transport
    url = re.sub(r"/v1(\.0)?(/.*)?$", "", transport.endpoint("object-store").url) + "/info"
    return transport.request("object-store", "GET", url).json()


def limits(cloud: BaseCloud) -> Limits:
    def fetch() -> Limits:
        with contextlib.suppress(
            NotFound, Forbidden, LoginFailed, Rejected, Conflict, NotOffered, LookupError, TypeError
        ):
            info = capabilities(cloud)
            swift = info["swift"]
            slo = info.get("slo", {})
            page = min(swift.get("container_listing_limit", 0), swift.get("account_listing_limit", 0))
            most = slo.get("max_manifest_segments", 1000)
            least = slo.get("min_segment_size", 1)
            return Limits(swift["max_file_size"], page, "slo" in info, most, least)
        return Limits()

    return cloud._discovered.get("object limits", 600, fetch)


def object_path(name: str) -> str:
    container, _, key = name.partition("/")
    if not container or not key:
        raise refusal(f"'{name}' does not name an object", "write CONTAINER/KEY")
    steps = list(map(segment, key.split("/")))
    # HTTP libraries drop the steps `.` and `..` from a path, so such a key goes as one step.
    return f"/{segment(container)}/{segment(key) if {'.', '..'} & set(key.split('/')) else '/'.join(steps)}"


def header_keys(metadata: Mapping[str, Any]) -> FrozenMap:
    """Metadata as it comes back from headers, which keep neither case nor underscores."""
    for key, value in metadata.items():
        if (
            not (key.isascii() and key.replace("_", "").replace("-", "").replace(".", "").isalnum())
            or not str(value).isprintable()
        ):
            raise ValueError("keys of letters, digits, dots and dashes, and values of one line")
    return FrozenMap({key.lower().replace("_", "-"): (value or "").strip() or None for key, value in metadata.items()})


def metadata_headers(prefix: str, metadata: Mapping[str, str]) -> dict[str, str]:
    # HTTP libraries write headers as Latin-1, and swift keeps the bytes.
    return {prefix + key.replace("_", "-"): value.encode().decode("latin-1") for key, value in metadata.items()}


def metadata_in(prefix: str, reply: Reply) -> Raw:
    found = {key.removeprefix(prefix): value for key, value in reply.headers.items() if key.startswith(prefix)}
    return {
        key.replace("-", "_") if key.startswith("moorage-") else key: value.encode("latin-1").decode(errors="replace")
        for key, value in found.items()
    }


class SwiftCollection(Collection[R]):
    def _listing(self, path: str, query: Mapping[str, Any]) -> builtins.list[Raw]:
        """The items of every page of a list.

        Swift gives no link to a next page, and its page size is the deployer's.
        """
        raws: builtins.list[Raw] = []
        most = limits(self._cloud).page
        while page := self._send(
            "GET", path, query={**query, "format": "json", "marker": raws[-1]["name"] if raws else ""}
        ).json():
            with self._parsing():
                if raws and page[-1]["name"] == raws[-1]["name"]:
                    raise Unavailable(
                        f"cloud {self._cloud.name} gives the same page of its {self._api.noun} list again"
                    )
            raws += page
            if len(page) < most:
                break
        return raws

    def _head(self, path: str) -> Reply | None:
        """The headers of the newest copy, or None.

        Unless asked, swift answers from any copy, which may have missed a write.
        """
        try:
            return self._send("HEAD", path, headers=NEWEST)
        except NotFound:
            return None


def in_parallel(work: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """Do the work on several items at once, under the caller's deadline.

    After a failure nothing more is begun, and nothing is left running.
    """
    pool = ThreadPoolExecutor(_AT_ONCE, "moorage-cloud")
    try:
        futures: list[Any] = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)

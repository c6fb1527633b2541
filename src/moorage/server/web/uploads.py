"""A site's files, as an admin sends them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from moorage.base.errors import refusal
from moorage.server.supplied import SourceAnswer
from moorage.server.web.routes import Fields, Name

LARGEST_UPLOAD = 64 << 20
_DEEPEST = 32


class Upload(Fields, frozen=True):
    """The name of the site's directory, and each file's content by its path from there.

    `sources` answer what /v1/files/sources has asked, by its ids.
    """

    directory: Name
    contents: Annotated[dict[str, bytes], Meta(max_length=100_000)]
    modes: dict[str, Annotated[int, Meta(ge=0, le=0o777)]] = {}  # noqa: RUF012
    """They tell whether a task's `source` is executable, and whether it or a directory is private."""
    sources: dict[str, SourceAnswer] | None = None


@contextmanager
def unpacked(upload: Upload | None) -> Iterator[Path | None]:
    """The site's directory, far enough inside a private one for every `../` to stay in that."""
    if upload is None:
        yield None
        return
    if "/" in upload.directory or "\0" in upload.directory or upload.directory in (".", ".."):
        raise refusal(f"{upload.directory!r} is no name for a directory", "give the last part of the site's path")
    with tempfile.TemporaryDirectory(prefix="moorage-") as top:
        site = Path(top, *"_" * _DEEPEST, upload.directory)
        _write(site, None, upload.directory)
        for name, data in upload.contents.items():
            path = Path(os.path.normpath(site / name))
            if os.path.isabs(name) or not path.is_relative_to(top):
                raise refusal(f"the file {name!r} lies outside what was sent", "name it by a path from the site")
            _write(path, data, name)
            path.chmod(upload.modes.get(name, 0o644) | 0o600)
            for parent in Path(name).parents:
                if (directory := Path(os.path.normpath(site / parent))).is_relative_to(
                    Path(top, "_")
                ) and directory.is_dir():
                    directory.chmod(upload.modes.get(str(parent), 0o755) | 0o700)
        yield site


def _write(path: Path, data: bytes | None, name: str) -> None:
    try:
        (path if data is None else path.parent).mkdir(parents=True, exist_ok=True)
        if data is not None:
            path.write_bytes(data)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise refusal(
            f"the server cannot unpack {name[:200]!r}: {cause}", "check the name, and the server's free space"
        ) from None

"""Reading tar and zip archives, and refusing any whose members could lead out of their directory."""

from __future__ import annotations

import hashlib
import stat
import tarfile
import zipfile
from typing import IO, Iterator, NamedTuple

from moorage.hosts.remote.system import Failure

FILE, DIRECTORY, LINK, HARD_LINK = "file", "directory", "link", "hard link"
TOP = ""
_MOST_MEMBERS = 200_000
_CHUNK = 1 << 20
_LONGEST_TARGET = 4096


class Member(NamedTuple):
    name: str
    kind: str
    mode: int
    target: str = ""
    content: IO[bytes] | None = None
    """It can be read only until the next member is asked for."""

    def chunks(self) -> Iterator[bytes]:
        while self.content and (chunk := self.content.read(_CHUNK)):
            yield chunk


class Entry(NamedTuple):
    """What is at a path. `value` is a file's SHA-256, or a link's target."""

    kind: str
    value: str = ""
    mode: int = 0


def members_of(archive: str, strip: int) -> Iterator[Member]:
    """Names are relative and tidy, less their first `strip` parts. A directory that has no name left is `TOP`."""
    with open(archive, "rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    for member in _zip_members(archive) if is_zip else _tar_members(archive):
        if (name := _stripped(member.name, strip)) or member.kind == DIRECTORY:
            target = _stripped(member.target, strip) if member.kind == HARD_LINK else member.target
            # As tar does for a user who is not root, but setuid and setgid go too.
            yield member._replace(name=name, target=target, mode=member.mode & 0o755)


def _tar_members(archive: str) -> Iterator[Member]:
    with tarfile.open(archive) as tar:
        while info := tar.next():
            if info.isreg():
                yield Member(info.name, FILE, info.mode, content=tar.extractfile(info))
            elif info.isdir():
                yield Member(info.name, DIRECTORY, info.mode)
            elif info.issym() or info.islnk():
                yield Member(info.name, LINK if info.issym() else HARD_LINK, info.mode, info.linkname)
            else:
                raise _refused(info.name, "is a device or a pipe")


def _zip_members(archive: str) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        for info in opened.infolist():
            # One that was made on Windows has no modes, and may have backslashes.
            mode = info.external_attr >> 16
            name = info.filename.replace("\\", "/") if info.create_system == 0 else info.filename
            if name.endswith("/"):
                yield Member(name, DIRECTORY, mode & 0o777 or 0o755)
                continue
            with opened.open(info) as content:
                if stat.S_ISLNK(mode):
                    yield Member(name, LINK, 0, content.read(_LONGEST_TARGET).decode(errors="surrogateescape"))
                else:
                    yield Member(name, FILE, mode & 0o777 or 0o644, content=content)


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part not in ("", ".")]


def _stripped(name: str, strip: int) -> str:
    if name.startswith("/") or ".." in _parts(name) or "\0" in name:
        raise _refused(name, "leads out of the directory")
    return "/".join(_parts(name)[strip:])


def parents_of(name: str) -> list[str]:
    """The outermost first."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def listing_of(archive: str, strip: int, room: int) -> dict[str, Entry]:
    """All that unpacking would make, each directory before what is in it. `room` is the most bytes that fit.

    `TOP` is no more open than any of the directories that it stands for.
    """
    entries: dict[str, Entry] = {}
    sizes: dict[str, int] = {}
    try:
        for member in members_of(archive, strip):
            if member.name == TOP:
                earlier = entries.get(TOP, Entry(DIRECTORY, "", 0o755))
                entries[TOP] = earlier._replace(mode=earlier.mode & member.mode | 0o700)
                continue
            for parent in parents_of(member.name):
                if entries.setdefault(parent, Entry(DIRECTORY, "", 0o755)).kind != DIRECTORY:
                    raise _refused(member.name, f"would be written through {parent!r}, which is no directory")
            if member.name in entries and {entries[member.name].kind, member.kind} != {DIRECTORY}:
                raise _refused(member.name, "is in it twice")
            entries[member.name], sizes[member.name] = _entry_of(member, entries, room)
            room -= sizes.get(member.target, 0) if member.kind == HARD_LINK else sizes[member.name]
            if room < 0:
                raise Failure("the archive does not fit on the disk once it is unpacked; make room there")
            if len(entries) > _MOST_MEMBERS:
                raise Failure(f"the archive has more than {_MOST_MEMBERS:,} members; unpack it with a command task")
    except Failure:
        raise
    except Exception as error:
        # Each format and each compression has errors of its own.
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else type(error).__name__
        raise Failure(f"it is not a whole zip or tar archive, plain or with gzip, bzip2 or xz: {cause}") from None
    return entries


def _entry_of(member: Member, earlier: dict[str, Entry], room: int) -> tuple[Entry, int]:
    """With its size. It stops reading once that is more than `room`."""
    if member.kind == DIRECTORY:
        return Entry(DIRECTORY, "", member.mode | 0o700), 0
    if member.kind == LINK:
        _check_link(member)
        return Entry(LINK, member.target), 0
    if member.kind == HARD_LINK:
        if member.target not in earlier or earlier[member.target].kind != FILE:
            raise _refused(member.name, "is a hard link to what is no file of the archive")
        return earlier[member.target], 0
    digest, size = hashlib.sha256(), 0
    for chunk in member.chunks():
        digest.update(chunk)
        size += len(chunk)
        if size > room:
            break
    return Entry(FILE, digest.hexdigest(), member.mode | 0o400), size


def _check_link(member: Member) -> None:
    """Past another link, `..` could lead anywhere. So it may only come first, where it climbs real directories."""
    parts = _parts(member.target)
    climbs = parts.count("..")
    inside = parts[:climbs] == [".."] * climbs and climbs <= member.name.count("/")
    if not member.target or member.target.startswith("/") or "\0" in member.target or not inside:
        raise _refused(member.name, f"is a link to {member.target!r}, which may lead out of the directory")


def _refused(name: str, cause: str) -> Failure:
    return Failure(f"the archive's member {name!r} {cause}; nothing was unpacked")

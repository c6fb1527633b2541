"""Which files make up a site, and their documents."""

import os
from fnmatch import fnmatchcase
from glob import has_magic
from pathlib import Path
from typing import NamedTuple

from moorage.base.errors import Faults, InputError, Position, refusal
from moorage.base.fields import SITE_FILE, Fields
from moorage.base.folder import Folder
from moorage.base.scalars import is_null
from moorage.base.text import read_text

_NOT_OURS = ("clouds*.y*ml", "secure.y*ml")


class File(NamedTuple):
    """A file's faults are kept apart, since they do not count if it proves to be no site file."""

    name: str
    documents: list[Fields]
    faults: Faults
    has_encrypted_values: bool = False


def site_files(site: Path) -> dict[str, File]:
    """All the site's files, parsed, by their real paths."""
    waiting = listed_files(site)
    files: dict[str, File] = {}
    for name in waiting:
        if (real := os.path.realpath(site / name)) not in files:
            files[real] = _read(site, name)
            waiting += [found for document in files[real].documents for found in included_files(site, document)]
    return files


def has_site_files(site: Path) -> bool:
    return bool(listed_files(site))


def listed_files(site: Path) -> list[str]:
    """The site files that are directly in its directory."""
    try:
        listed = sorted(os.listdir(site))
    except OSError as error:
        raise refusal(f"cannot read the site {site}: {error.strerror}", "name its directory with -C") from None
    return [name for name in listed if _is_site_file(name) and not (site / name).is_dir()]


def _is_site_file(name: str) -> bool:
    return not name.startswith(".") and _is_ours(name) and name.lower().endswith((".yaml", ".yml"))


def _read(site: Path, name: str) -> File:
    from moorage.base.age import has_encrypted_values
    from moorage.base.yamldoc import parse

    faults = Faults()
    try:
        text = read_text(site / name, name)
        parsed = parse(text, name, faults)
    except InputError as error:
        faults.extend(error.faults)
        faults.unread = True
        return File(name, [], faults)
    documents = [Fields(data, SITE_FILE, Position(name, line), faults) for data, line in parsed if not is_null(data)]
    return File(name, documents, faults, has_encrypted_values(text))


def included_files(site: Path, document: Fields) -> list[str]:
    folder = Folder(site, document.faults).beside(document.at.file)
    found = []
    for pattern in document.names("include"):
        matches = folder.matches(pattern)
        if files := [name for name in matches if not (site / name).is_dir()]:
            found += [name for name in files if not has_magic(pattern) or _is_ours(name)]
        elif matches and not has_magic(pattern):
            document.fault("include", f"'{pattern}' is a directory", f"write {pattern.rstrip('/')}/*.yaml")
        elif has_magic(pattern):
            document.faults.warn(document.place("include"), f"no file matches '{pattern}'")
        else:
            document.fault("include", f"there is no file '{pattern}'", "give a path from this file's directory")
    return found


def _is_ours(name: str) -> bool:
    """Whether it is not one of OpenStack's files, which may stand beside a site's."""
    name = os.path.basename(name)
    # Compiling the patterns would take `get` longer than reading the files does.
    return not (name.startswith(("clouds", "secure")) and any(fnmatchcase(name, pattern) for pattern in _NOT_OURS))

"""Which files make up a site, and their documents."""

import os
import re
from collections.abc import Callable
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
_HEADINGS = re.compile(r"""^["']?(?:site|include)["']? *:.*(?:\n(?:[ \t#].*|-(?: .*)?|[\]}].*|)$)*""", re.MULTILINE)
_IN_BLOCK_STYLE = re.compile(r"""(?:[ \t]*(?:#.*)?\n|---[ \t]*(?:#.*)?\n)*(?:["']?[A-Za-z]|\Z)""")


class File(NamedTuple):
    """A file's faults are kept apart, since they do not count if it proves to be no site file."""

    name: str
    documents: list[Fields]
    faults: Faults
    has_encrypted_values: bool = False


def site_files(site: Path, excerpt: Callable[[str], str] = lambda text: text) -> dict[str, File]:
    """By their real paths. `excerpt` picks the part of a file's text that is parsed."""
    waiting = _listed(site)
    files: dict[str, File] = {}
    for name in waiting:
        if (real := os.path.realpath(site / name)) not in files:
            files[real] = _read(site, name, excerpt)
            waiting += [found for document in files[real].documents for found in _included(site, document)]
    return files


def has_site_files(site: Path) -> bool:
    return bool(_listed(site))


def _listed(site: Path) -> list[str]:
    try:
        listed = sorted(os.listdir(site))
    except OSError as error:
        raise refusal(f"cannot read the site {site}: {error.strerror}", "name its directory with -C") from None
    return [name for name in listed if _is_site_file(name) and not (site / name).is_dir()]


def _is_site_file(name: str) -> bool:
    ours = not name.startswith(".") and not any(fnmatchcase(name, pattern) for pattern in _NOT_OURS)
    return ours and name.lower().endswith((".yaml", ".yml"))


def _read(site: Path, name: str, excerpt: Callable[[str], str]) -> File:
    faults = Faults()
    try:
        if not (text := excerpt(read_text(site / name, name))):
            return File(name, [], faults)
        from moorage.base.age import has_encrypted_values
        from moorage.base.yamldoc import parse

        parsed = parse(text, name, faults)
    except InputError as error:
        faults.extend(error.faults)
        faults.unread = True
        return File(name, [], faults)
    documents = [Fields(data, SITE_FILE, Position(name, line), faults) for data, line in parsed if not is_null(data)]
    return File(name, documents, faults, has_encrypted_values(text))


def _included(site: Path, document: Fields) -> list[str]:
    folder, found = Folder(site, document.faults).beside(document.at.file), []
    for pattern in document.names("include"):
        matches = folder.matches(pattern)
        if files := [name for name in matches if not (site / name).is_dir()]:
            found += [name for name in files if not has_magic(pattern) or _may_match(name)]
        elif matches and not has_magic(pattern):
            document.fault("include", f"'{pattern}' is a directory", f"write {pattern.rstrip('/')}/*.yaml")
        elif has_magic(pattern):
            document.faults.warn(document.place("include"), f"no file matches '{pattern}'")
        else:
            document.fault("include", f"there is no file '{pattern}'", "give a path from this file's directory")
    return found


def _may_match(name: str) -> bool:
    return not any(fnmatchcase(os.path.basename(name), pattern) for pattern in _NOT_OURS)


def named_store(site: Path) -> str | None:
    """The store that the files name, found without parsing all of them. None if only that can tell."""
    files = site_files(site, _headings).values()
    stores = [
        document.child("site").text("store") for file in files for document in file.documents if "site" in document
    ]
    return None if len(stores) > 1 or any(file.faults for file in files) else "".join(stores)


def _headings(text: str) -> str:
    if "store" not in text and "include" not in text:
        return ""
    starts = [0, *(match.start() for match in re.finditer(r"\n---", text))]
    if not all(_IN_BLOCK_STYLE.match(text, start) for start in starts):
        return text
    return "\n---\n".join(_HEADINGS.findall(text))

"""Finding the store that a site's files name, without loading them, so that `moorage get` starts quickly.

Only files that have the word `store` or `include` are parsed, and only as far as the last such word. Where that is
far, the result is kept in `.moorage/`, under a hash of the file's text.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from moorage.base.errors import Faults, InputError, Position
from moorage.base.fields import SITE_FILE, Fields
from moorage.base.site_state import STATE, state_folder
from moorage.base.text import read_text
from moorage.loader.discovery import included_files, listed_files

_NOTES = f"{STATE}/store-lookup.json"
_WORTH_A_NOTE = 2048
"""The length of text from which parsing it takes about a millisecond."""


class Headings(msgspec.Struct, frozen=True):
    """What one file says under `site.store` and `include`."""

    stores: list[str] = []
    includes: list[str] = []


def named_store(site: Path) -> str | None:
    """The store's URL, which is empty if none is named. None if only loading the site can tell."""
    notes = _Notes(site)
    waiting = listed_files(site)
    seen = set()
    stores = []
    faults = Faults()
    for name in waiting:
        if (real := os.path.realpath(site / name)) in seen:
            continue
        seen.add(real)
        try:
            headings = _headings(read_text(site / name, name), name, notes)
        except InputError:
            return None
        stores += headings.stores
        waiting += included_files(site, Fields({"include": headings.includes}, SITE_FILE, Position(name), faults))
    if len(stores) > 1 or faults:
        return None
    notes.save()
    return "".join(stores)


def _headings(text: str, name: str, notes: "_Notes") -> Headings:
    last_word = max(text.rfind("store"), text.rfind("include"))
    if last_word < 0:
        return Headings()
    if last_word < _WORTH_A_NOTE:
        return _parsed(text, name, last_word)
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    headings = notes.old().get(digest) or _parsed(text, name, last_word)
    notes.new[digest] = headings
    return headings


def _parsed(text: str, name: str, last_word: int) -> Headings:
    from moorage.base.yamldoc import parse_keys

    faults = Faults()
    found = parse_keys(text, name, faults, ("site", "include"), last_line=text.count("\n", 0, last_word) + 1)
    documents = [Fields(data, SITE_FILE, Position(name), faults) for data in found]
    stores = [document.child("site").text("store") for document in documents if "site" in document]
    includes = [pattern for document in documents for pattern in document.names("include")]
    faults.raise_if_any()
    return Headings(stores, includes)


class _Notes:
    """A cache: one that cannot be read or written costs only time."""

    def __init__(self, site: Path) -> None:
        self._site = site
        self._old: dict[str, Headings] | None = None
        self.new: dict[str, Headings] = {}

    def old(self) -> dict[str, Headings]:
        if self._old is None:
            self._old = {}
            with suppress(InputError, msgspec.DecodeError):
                self._old = msgspec.json.decode(read_text(self._site / _NOTES, _NOTES), type=dict[str, Headings])
        return self._old

    def save(self) -> None:
        if not self.new or self.new == self._old:
            return
        from moorage.store.drafts import drafting

        with suppress(OSError):
            # Under sudo, this would leave a directory that the site's owner cannot use.
            if self._site.stat().st_uid == os.geteuid():
                state_folder(self._site)
                with drafting(self._site / _NOTES, ".moorage-note-", replace=True) as draft:
                    draft.write(msgspec.json.encode(self.new))

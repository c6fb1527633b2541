"""What a host keeps against the loss of the store: whose it is, and on a few hosts the spare copy."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from moorage.hosts.remote.context import SPARE, Context
from moorage.hosts.remote.files import read_file, replace_file

_MOST_FORMER = 3


def _key_of(sealed: str) -> str:
    return sealed.partition(" ")[0]


def _stored(context: Context) -> dict[str, Any]:
    try:
        found = json.loads(read_file(os.path.join(context.folder, SPARE)) or "{}")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def keep(context: Context, time: float, notes: dict[str, Any], version: str | None) -> bool:
    """Keep the kinds' notes, and the sealed copy of this `version`, which is fetched if it is new. None leaves it.

    Returns whether the host has them now. It has not while nothing else of the site is on it.
    """
    if not os.path.isdir(context.folder):
        return False
    before = _stored(context)
    spare = dict(before, store=context.claim["store"], notes=notes)
    if version is not None and version != before.get("version", ""):
        sealed = context.fetch(version).decode() if version else ""
        # A copy under another key may be the only one of what a recovery lacked, and that key may yet turn up.
        earlier = [before.get("sealed", ""), *before.get("former", ())]
        former = [each for each in earlier if each and _key_of(each) != _key_of(sealed)]
        spare.update(version=version, sealed=sealed, former=former[:_MOST_FORMER])
    if spare != before:
        replace_file(os.path.join(context.folder, SPARE), json.dumps(dict(spare, time=time)).encode(), 0o600)
    return True


def look(context: Context) -> dict[str, Any]:
    """The host's claim and its spare copy, and the names of the other sites that it is in."""
    store, fence = context.claimant()
    sites: list[str] = []
    with suppress(OSError):
        sites = sorted(os.listdir(os.path.dirname(os.path.dirname(context.folder))))
    return {
        "store": store or "",
        "fence": fence,
        "superseded": context.superseded(),
        "spare": _stored(context) or None,
        "sites": sites,
    }


def take_over(context: Context) -> bool:
    """Do nothing: the claim that comes with the call has taken the host over, if the site has anything on it."""
    return os.path.isdir(context.folder)

"""Revisions that wait for a person. Later ones contain them, so a hold stands until it is ended."""

from typing import TYPE_CHECKING

from moorage.base.errors import InputError
from moorage.store.revision import HELD
from moorage.store.sections import HOLDS
from moorage.store.store import Edits, Store
from moorage.store.table import REMOVED
from moorage.views.stored import Views

if TYPE_CHECKING:
    from moorage.engine.kind import Kind

NARROWED, DESTROYED, STOPPED = "narrowed", "destroyed", "stopped"
"""A run for some hosts committed it; the site was taken down at it; a person stopped its apply.

These hold back only a server.
"""


def in_force(store: Store) -> dict[int, str]:
    return dict(sorted((int(number), cause) for number, cause in store.ledger(HOLDS).items()))


def place(store: Store, number: int, cause: str) -> None:
    store.record({HOLDS: {str(number): cause}})


def applied(store: Store, number: int) -> None:
    """End the holds up to this revision, which a person has begun to apply to the whole site."""
    store.record({HOLDS: {str(held): REMOVED for held in in_force(store) if held <= number}})


def stopped(store: Store, number: int, ended: dict[int, str]) -> Edits:
    """The edits that hold the revision of a stopped apply, and put back the holds that it had `ended`."""
    causes = {number: STOPPED} | ended | in_force(store)
    return {HOLDS: {str(held): cause for held, cause in causes.items()}}


def reverted(store: Store, number: int) -> Edits:
    """The edits that end the holds which a revert to this revision undoes."""
    undone = (held for held, cause in in_force(store).items() if held > number and cause != DESTROYED)
    return {HOLDS: dict.fromkeys(map(str, undone), REMOVED)}


def over(kind: "type[Kind]", store: Store, *, for_server: bool = False) -> list[int]:
    """The holds that keep a kind from being brought to the newest revision."""
    return [
        number
        for number, cause in in_force(store).items()
        if (for_server or cause == HELD) and (cause == DESTROYED or _changes(kind, store, number))
    ]


def _changes(kind: "type[Kind]", store: Store, number: int) -> bool:
    try:
        return kind.differs(*(Views.of(store.revision(each)) for each in (number - 1, number)))
    except InputError:
        # It was pruned, so this cannot be told.
        return True

"""Revisions, with what each declared and whether the caller may go back to it."""

import msgspec

from moorage.base.errors import Forbidden
from moorage.base.results import extended, replaced
from moorage.results.api import Page
from moorage.server.api.site import history
from moorage.server.console.declarations import declarations_changed, diff_of
from moorage.server.console.results import ComparableRevision, Declaration, RevertibleRevision
from moorage.server.problems import malformed
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import OPERATORS, READERS, Call, Number, route
from moorage.site.history import shown_revision
from moorage.store.revision import Revision


class Compared(Paged, frozen=True, kw_only=True):
    first: Number | None = msgspec.field(default=None, name="from")


def _revisions(call: Call) -> tuple[Revision | None, Revision]:
    """The revision before the one that the path names, unless it has been pruned; and the one that it names."""
    if not (number := call.revision_number()):
        raise malformed("the revision must be a number from 1 on", "see /v1/revisions")
    store = call.runtime.store
    revision = store.revision(number)
    return store.revision(number - 1) if number == 1 or number > call.state.root.first else None, revision


def _why_no_revert(call: Call, number: int) -> str:
    if call.token.kind not in OPERATORS:
        return f"the role {call.token.role} may not revert"
    try:
        call.workspace.vet(call.state.head, call.runtime.store.revision(number))
    except Forbidden as refusal:
        return refusal.faults[0].message
    return ""


@route("GET", "/v1/history", READERS, query=Paged, gives=Page[RevertibleRevision])
def list_revertible(call: Call) -> Page[RevertibleRevision]:
    """The revisions, the newest first, each with why the caller may not revert to it."""
    found = history(call)
    assert isinstance(found, Page)
    rows = [extended(RevertibleRevision, it, refusal=_why_no_revert(call, it.revision)) for it in found.items_]
    return Page(items_=rows, total=found.total, next=found.next)


@route("GET", "/v1/revisions/{revision}", READERS, gives=ComparableRevision)
def get_revision(call: Call) -> ComparableRevision:
    """A revision, and the `previous` one that it can be compared with."""
    old, new = _revisions(call)
    refusal = _why_no_revert(call, new.number)
    return extended(ComparableRevision, shown_revision(new), refusal=refusal, previous=old.number if old else None)


@route("GET", "/v1/revisions/{revision}/declarations", READERS, query=Compared, gives=Page[Declaration])
def list_declarations(call: Call) -> Page[Declaration]:
    """The declarations that differ from the revision before, or from another. Who may read secrets gets their diffs."""
    old, new = _revisions(call)
    if call.query.first is not None:
        old = call.runtime.store.revision(call.query.first)
    found = page(list(declarations_changed(old, new)) if old else [], call.query)
    if old and call.token.kind in OPERATORS:
        found.items_ = [replaced(it, diff=diff_of(it, old, new)) for it in found.items_]
    return found

"""Searching a list, and cutting a page from it."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from moorage.base.results import replaced
from moorage.results.api import Page, PageOfRevision
from moorage.results.revisions import Changes
from moorage.server.web.routes import Fields, Number
from moorage.site.workspace import Json

T = TypeVar("T")
C = TypeVar("C", bound=Changes)

Limit = Annotated[int, Meta(ge=1, le=10_000)]


class Paged(Fields, frozen=True, kw_only=True):
    limit: Limit = 100
    offset: Number = 0
    q: Annotated[str, Meta(max_length=512, description="Text that an item must hold, in any case")] = ""


class Whole(Paged, frozen=True, kw_only=True):
    """The query for a list within a result, which is paged only if a `limit` is given."""

    limit: Limit | None = None  # type: ignore[assignment]


def _matching(items: Sequence[T], text: str) -> Sequence[T]:
    if not (wanted := text.casefold()):
        return items
    return [item for item in items if any(wanted in each.casefold() for each in _texts(msgspec.to_builtins(item)))]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list | tuple):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [] if value is None else [str(value)]


def page(items: Sequence[T], query: Paged) -> Page[T]:
    found = _matching(items, query.q)
    end = len(found) if query.limit is None else query.offset + query.limit
    return Page(items_=list(found[query.offset : end]), total=len(found), next=end if end < len(found) else None)


def page_of_revision(revision: int, items: Sequence[T], query: Paged) -> PageOfRevision[T]:
    found = page(items, query)
    return PageOfRevision(revision=revision, items_=found.items_, total=found.total, next=found.next)


def paged_result(items: Sequence[Any], query: Whole) -> Json:
    """The answer to one of the orchestrator's reads that gives a list."""
    found = page(items, query)
    if query.limit is None:
        return {"result": found.items_}
    return {"result": found.items_, "total": found.total, "next": found.next}


def paged_changes(result: C, query: Whole) -> C:
    found = page(result.changes, query)
    paged = replaced(result, changes=found.items_)
    if query.limit is not None:
        paged.total = found.total
        paged.next = found.next
        paged.hosts = len({host for change in result.changes for host in change.hosts or [change.host or ""] if host})
    return paged

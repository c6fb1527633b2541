"""Searching a list, and cutting a page from it."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from moorage.server.web.routes import Fields, Number
from moorage.site.workspace import Json

Limit = Annotated[int, Meta(ge=1, le=10_000)]


class Paged(Fields, frozen=True, kw_only=True):
    limit: Limit = 100
    offset: Number = 0
    q: Annotated[str, Meta(max_length=512, description="Text that an item must hold, in any case")] = ""


class Whole(Paged, frozen=True, kw_only=True):
    """For a list within a result, which is paged only on demand."""

    limit: Limit | None = None  # type: ignore[assignment]


def _matching(items: Sequence[Any], text: str) -> Sequence[Any]:
    if not (wanted := text.casefold()):
        return items
    return [item for item in items if any(wanted in each.casefold() for each in _texts(msgspec.to_builtins(item)))]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list | tuple):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [] if value is None else [str(value)]


def page(items: Sequence[Any], query: Paged, key: str = "items") -> Json:
    found = _matching(items, query.q)
    if query.limit is None:
        return {key: list(found[query.offset :])}
    end = query.offset + query.limit
    return {key: list(found[query.offset : end]), "total": len(found), "next": end if end < len(found) else None}


def paged_changes(result: Json, query: Paged) -> Json:
    hosts = {"hosts": len({each["host"] for each in result["changes"]} - {None})} if query.limit else {}
    return result | page(result["changes"], query, "changes") | hosts

"""The results that only the API gives."""

from typing import Any, Generic, Literal, TypeVar

from moorage.base.results import Result
from moorage.results import Value, View

T = TypeVar("T")


class Page(Result, Generic[T]):
    """A part of a list. `next` is the offset of the next page, if there is one."""

    items_: list[T]
    total: int
    next: int | None


class PageOfRevision(Page[T]):
    revision: int


class HostViews(Result):
    """A host's views and their versions, both by component."""

    host: str
    revision: int
    views: dict[str, View]
    versions: dict[str, int]


class HostTranslations(Result):
    host: str
    revision: int
    translations: dict[str, dict[str, Value]]


class Component(Result):
    name: str
    version: str
    placed: bool
    registered: bool
    hosts: int
    settings: list[str]
    translators: list[str]


class CheckedFiles(Result, schema_name="Checked"):
    warnings: list[str]


class Question(Result):
    """A source to ask. `request` is its `from`, with links evaluated; its paths start from `folder`, in the site."""

    id: str
    folder: str
    json: bool
    request: dict[str, Any]


class Unanswered(Result):
    questions: list[Question]


class Health(Result):
    status: Literal["ok"]


class Cursor(Result):
    cursor: str
    revision: int

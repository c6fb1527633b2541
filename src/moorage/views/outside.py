"""What a propagation may take from outside its revision."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple

from moorage.store.revision import Revision
from moorage.views.model import Source

ENCRYPTED_VALUE = "encrypted_value"
"""The key of the request by which a server asks the sender of a site's files to decrypt one of their values."""


class Unavailable(NamedTuple):
    """Why a source gave no value. `detail` is what it said, which may be secret."""

    cause: str
    detail: str = ""


class Elsewhere(NamedTuple):
    """The answer of a source that only another machine can ask.

    The setting keeps its last answer, or else is pending.
    """

    producer: str


Fetch = Callable[[Source, list[dict[str, Any]]], list[Any]]
"""For each request a value, `Unavailable`, `Elsewhere` or `Pending`."""


class Outside(NamedTuple):
    generate: Literal["all", "secrets", "none"] = "all"
    """What is not generated is pending. A preview makes throwaway secrets, which look like the real ones."""
    fetch: Fetch | None = None
    refresh: bool | Collection[str] = False
    """Fetch every source anew, or those of these settings, and not only those whose request has changed."""
    secrets: bool = True
    """Without this, secret sources are left pending."""
    vet: Callable[[Revision, Revision], None] = lambda old, new: None
    """May refuse the new intent, before anything is fetched or run for it."""
    check: Callable[[], None] = lambda: None
    """Is called before each evaluation, and raises if nobody wants the result any more."""
    members: Mapping[str, list[str]] | None = None
    """By template, the hosts that have it, the longest-serving first, where the last revision does not know."""

    def refreshes(self, key: str) -> bool:
        return self.refresh if isinstance(self.refresh, bool) else key in self.refresh

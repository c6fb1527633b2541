"""Generated values as a revision stores them, and as single texts.

One that was lost with a store is stored as pending, or in a mapping as None. Nothing generates it again unasked.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from moorage.base.values import Pending, revealed
from moorage.store.revision import Revision
from moorage.views.model import SITE
from moorage.views.stored import output_kind


class Generated(NamedTuple):
    """One generated text: its `COMPONENT.SETTING`, its host if each has its own, and its name under `each`."""

    key: str
    host: str = SITE
    name: str | None = None


def lost(key: str) -> Pending:
    return Pending(f"{key}, which was lost with the store")


def generated_kinds(revision: Revision) -> list[str]:
    """The kinds of output that hold generated values."""
    return sorted(kind for kind in revision.outputs if kind.startswith(output_kind("", generated=True)))


def texts_of(revision: Revision) -> Iterator[tuple[Generated, str | None]]:
    """Each generated text in clear, or None if it is lost."""
    for kind in generated_kinds(revision):
        key = kind.partition(":")[2]
        for host, stored in revision.outputs[kind].items():
            if isinstance(value := revealed(stored), dict):
                yield from ((Generated(key, host, name), text) for name, text in value.items())
            else:
                yield Generated(key, host), None if type(value) is Pending else value


def as_outputs(texts: Mapping[Generated, str | None]) -> dict[str, dict[str, Any]]:
    """The outputs that hold these texts. A commit seals those of secret settings."""
    outputs: dict[str, dict[str, Any]] = {}
    for (key, host, name), text in texts.items():
        by_host = outputs.setdefault(output_kind(key, generated=True), {})
        if name is None:
            by_host[host] = text or lost(key)
        elif isinstance(by_host.setdefault(host, {}), dict):
            by_host[host][name] = text
    return outputs

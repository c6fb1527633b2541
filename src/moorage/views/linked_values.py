"""Links that a value may override: a setting's `default_link`, and those under `values`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import UNSET

from moorage.base.errors import Position
from moorage.base.values import revealed
from moorage.store.intent import FILES, Intent
from moorage.views.language.links import compile_link
from moorage.views.language.scope import BROKEN, Reference, plain
from moorage.views.model import Setting
from moorage.views.precedence import Entry, link_names, value_kind
from moorage.views.schema import coerce, types_of


class ValueLink(NamedTuple):
    """A link under `values`, and the name of its entry."""

    name: str
    link: Any

    def place(self, intent: Intent, key: str) -> Position:
        return intent.place(FILES, value_kind(key), self.name)


def read_link(raw: Any, schema: dict[str, Any]) -> Any:
    """A link as it is stored: text, or a list or mapping whose other scalars are typed by the schema."""
    if not isinstance(raw, str):
        return plain(coerce(raw, schema))
    # The newline that ends a YAML block would turn a lone expression into text.
    return str(raw) if "string" in types_of(schema) else raw.strip()


def has_markup(link: Any) -> bool:
    if isinstance(link, str):
        return "{{" in link or "{%" in link
    if isinstance(link, dict):
        link = list(link.values())
    return isinstance(link, list) and any(map(has_markup, link))


def value_links(intent: Intent, key: str) -> Iterator[ValueLink]:
    """The links under `values` for one setting. Only the files hold any."""
    values = intent.declared(FILES, value_kind(key)).whole()
    for name in sorted(link_names(values)):
        if values[name] is not BROKEN:
            yield ValueLink(name, revealed(values[name]))


def references_of(setting: Setting) -> tuple[Reference, ...]:
    """What the link in a setting's declaration names."""
    link = setting.declared_link
    return () if link is UNSET else compile_link(link).references


def all_references(intent: Intent, key: str, setting: Setting) -> list[Reference]:
    """What a setting's declaration and its links under `values` name, on whichever host."""
    found = list(references_of(setting))
    for each in value_links(intent, key):
        found += compile_link(each.link).references
    return found


def links_in_effect(setting: Setting, candidates: list[Entry]) -> list[Any]:
    """The links that go into a setting's value on a host to which these entries apply."""
    counting = candidates if setting.merges else candidates[-1:]
    links = [revealed(entry.value) for entry in counting if entry.linked]
    if setting.own_link is not UNSET and (setting.merges or not candidates):
        links.append(setting.own_link)
    return links


def may_read(links: list[Any], owner: str, component: str, setting: str) -> bool:
    """Whether any of a component's links names a setting, or a whole view that holds it."""
    for link in links:
        for name, attribute, *_ in compile_link(link).references:
            if name == "members" or ((owner if name == "self" else name) == component and attribute in (None, setting)):
                return True
        # `members` with a computed name leaves no reference.
        if "members" in str(link):
            return True
    return False

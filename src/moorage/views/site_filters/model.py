"""The code of a component's own filters, as a revision keeps it."""

from typing import Any

import msgspec

from moorage.views.model import Template

FILTERS = "_filters"
"""The private setting whose default is that code. What calls a filter reads it, and so a change of the code spreads."""


class FilterCode(msgspec.Struct, frozen=True, omit_defaults=True):
    plugins: tuple[str, ...] = ()
    """The files that have a `FilterModule` or a `TestModule`."""
    modules: dict[str, str] = {}
    """The files that those import, by their modules' names."""
    files: dict[str, str] = {}
    filters: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    contextual: tuple[str, ...] = ()
    """The filters and tests that are given a template's context, and so may read any variable."""
    digest: str = ""
    broken: bool = False
    """Whether loading it failed. That is reported once, and not for each call."""

    def as_data(self) -> Any:
        return msgspec.json.decode(msgspec.json.encode(self))


def code_from(data: Any) -> FilterCode:
    return msgspec.convert(data, FilterCode)


def code_of(template: Template) -> FilterCode:
    return code_from(template.settings[FILTERS].default) if FILTERS in template.settings else FilterCode()


def own_name(written: str, names: tuple[str, ...]) -> str | None:
    """The one of these that a name means. It stands in for any collection's filter of that name, but for Ansible's."""
    if written.startswith("ansible.builtin."):
        return None
    return next((name for name in (written, written.rpartition(".")[2]) if name in names), None)

"""What a site declares under `resources:`."""

import hashlib
from typing import Any

from msgspec import Struct

from moorage.base.errors import Position
from moorage.store.intent import Intent
from moorage.views.model import privileged_setting
from moorage.views.stored import LOGIN, output_kind

KIND = "resources"
LOGIN_SETTING = privileged_setting("cloud")
MACHINES_OWNER = "site-"
"""Begins the owner in the marks of all that is made for `machines:`."""
MACHINES_LOGIN = f"{LOGIN}machines in "
"""Begins the kind of output in which `machines` keeps a login that it has from a component."""


class Resource(Struct, frozen=True, omit_defaults=True):
    at: Position
    collection: str
    key: str
    fields: dict[str, Any] = {}
    """As `ensure` takes them, with the name. They may hold links."""
    lines: dict[str, Position] = {}
    """Where each field was written."""
    settings: dict[str, str] = {}
    """For each field that holds a link, the private setting that computes it."""
    linked: tuple[str, ...] = ()
    """The addresses of the component's own resources that those links read."""
    take_over: bool = False
    keep: bool = False

    @property
    def address(self) -> str:
        return address_of(self.collection, self.key)

    def place(self, field: str) -> Position:
        return self.lines.get(field, self.at)


class Component(Struct, frozen=True, omit_defaults=True):
    at: Position
    name: str
    login: dict[str, Any]
    """Its `cloud` and its `region`. They may hold links."""
    login_at: Position
    resources: dict[str, Resource] = {}
    """By address."""
    shown: dict[str, tuple[str, ...]] = {}
    """By collection, the fields of a record."""
    after: dict[str, Position] = {}

    def keys_in(self, collection: str) -> list[str]:
        return [it.key for it in self.resources.values() if it.collection == collection]


def components_of(intent: Intent) -> dict[str, Component]:
    return dict(sorted(intent.merged(KIND, Component).items()))


def address_of(collection: str, key: str) -> str:
    """What a resource is called within its component, as in `volumes.orders`."""
    return f"{collection}.{key}"


def collection_of(address: str) -> str:
    return address.partition(".")[0]


def record_setting(address: str) -> str:
    """The private setting that holds a record. A key may be any text, and this must be a name in a link."""
    return f"_record_{hashlib.sha256(address.encode()).hexdigest()[:16]}"


def record_output(component: str, address: str) -> str:
    return output_kind(f"{component}.{record_setting(address)}", generated=False)


def cloud_key(cloud: str, region: str) -> str:
    """What plans call a cloud."""
    return f"{cloud}/{region}" if region else cloud

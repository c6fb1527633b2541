"""What the ledger remembers, and what was seen in a cloud."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from moorage.cloud.declared.data import Finding, Found
from moorage.resources.model import cloud_key

_ACCOUNT = "account "
_RESOURCE = "resource "


class Account(Struct, frozen=True, omit_defaults=True):
    """The cloud in which a component owns something, and who the site is there."""

    cloud: str
    """Its name in clouds.yaml, or else the component's."""
    region: str
    owner: str
    has_settings: bool = False
    """Whether the files gave the login. It is then kept, encrypted, among the outputs."""
    project: str = ""
    found_region: str = ""
    """The project and the region that the login led to."""
    after: tuple[str, ...] = ()
    """The components that must stay until its resources have gone."""

    @property
    def key(self) -> str:
        return cloud_key(self.cloud, self.region)


class Owned(Struct, frozen=True, omit_defaults=True):
    """The ledger's record of a resource that is ours. Without an `id`, its create is about to be asked for."""

    id: str = ""
    name: str = ""
    key: dict[str, Any] = {}
    """What to look for, should that create be cut off."""
    needs: tuple[str, ...] = ()
    """The `identity` of each resource that must stay until this one has gone."""
    taken: bool = False
    """Whether it was there before."""
    keep: bool = False
    settled: bool = False
    """Whether it has been as declared at some time, so that someone may rely on it."""
    vanished: bool = False
    """Whether the one before it was deleted by someone else."""


class Seen(Struct, frozen=True):
    project: str = ""
    region: str = ""
    findings: dict[str, Finding] = {}
    remains: dict[str, list[Found]] = {}
    """By address, what there is of each resource that is no longer declared."""
    room: dict[str, int] = {}
    """What is left of each quota that has a limit. It is asked for only if something is to be made."""
    unknown: str = ""
    """Why there is no such cloud."""


def identity(collection: str, identifier: str) -> str:
    return f"{collection} {identifier}"


def account_key(component: str) -> str:
    return _ACCOUNT + component


def resource_key(component: str, address: str) -> str:
    return f"{_RESOURCE}{component} {address}"


def accounts_in(section: Mapping[str, Any]) -> dict[str, Account]:
    entries = ((key, it) for key, it in section.items() if key.startswith(_ACCOUNT))
    return {key.removeprefix(_ACCOUNT): msgspec.convert(it, Account) for key, it in entries}


def owned_in(section: Mapping[str, Any]) -> dict[str, dict[str, Owned]]:
    """By component and address."""
    found: dict[str, dict[str, Owned]] = {}
    for key in sorted(key for key in section if key.startswith(_RESOURCE)):
        component, _, address = key.removeprefix(_RESOURCE).partition(" ")
        found.setdefault(component, {})[address] = msgspec.convert(section[key], Owned)
    return found

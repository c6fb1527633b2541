"""Hosts with their values, as Hiera and Ansible read them."""

from typing import Any

from moorage.base.results import Result


class ShownHost(Result, schema_name="Host"):
    name: str
    address: str
    addresses: dict[str, str]
    labels: list[str]
    location: dict[str, str]


class ShownSsh(Result, schema_name="Ssh"):
    user: str
    port: int
    config: str
    host_key: str


class DeclaredHost(ShownHost):
    local: bool
    sudo: bool
    python: str
    ssh: ShownSsh
    group: str


class InventoryViews(Result):
    """Views and translators' results. A value that is pending or masked is left out, and `missing` says why, by key."""

    views: dict[str, dict[str, Any]]
    translations: dict[str, dict[str, Any]]
    secret: list[str]
    missing: dict[str, str]


class InventoryHost(InventoryViews):
    host: DeclaredHost


class SiteInventory(Result):
    format: int
    revision: int
    site: InventoryViews | None
    hosts: dict[str, InventoryHost]


class InventoryPage(SiteInventory, schema_name="Inventory"):
    """Some of the hosts. `next` is the offset of the next page, if there is one."""

    total: int
    next: int | None

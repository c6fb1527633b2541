"""Subnet pools, which hand out subnets that do not overlap, and the address scopes that group them."""

import ipaddress
from collections.abc import Sequence
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Record, Resource
from moorage.cloud.core.resource_api import Fields, cidr
from moorage.cloud.network.common import neutron


class AddressScope(Record, frozen=True, kw_only=True):
    ip_version: int = 4
    shared: bool = False
    project_id: str | None = None


class SubnetPool(Resource, frozen=True, kw_only=True):
    """`default_quota` is how much of it one project may take, in addresses for IPv4 and in /64s for IPv6."""

    description: str = ""
    prefixes: tuple[str, ...] = ()
    ip_version: int = 4
    default_prefix_length: int = 0
    min_prefix_length: int = 0
    max_prefix_length: int = 0
    default_quota: int | None = None
    address_scope_id: str | None = None
    shared: bool = False
    default: bool = False
    tags: tuple[str, ...] = ()


def _ip_version(version: int) -> int:
    if version not in (4, 6):
        raise ValueError("4 or 6")
    return version


def _joined(prefixes: Sequence[str]) -> tuple[str, ...]:
    """The prefixes as neutron keeps them: neighbours are joined."""
    networks: list[Any] = [ipaddress.ip_network(cidr(prefix)) for prefix in prefixes]
    if len({network.version for network in networks}) != 1:
        raise ValueError("one network or more, all of one IP version")
    return tuple(map(str, ipaddress.collapse_addresses(networks)))


class AddressScopes(Collection[AddressScope]):
    _declared = neutron(
        AddressScope,
        "address scope",
        "address_scope",
        canonical={"ip_version": _ip_version},
        fixed="ip_version",
        editable="name shared",
        marked_in="",
        holds="nothing",
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body({"ip_version": 4, **wanted}, mark)


class SubnetPools(Collection[SubnetPool]):
    """`prefixes` are all of its prefixes. Neutron lets them grow, and never shrink."""

    _declared = neutron(
        SubnetPool,
        "subnet pool",
        "subnetpool",
        wire={
            "default_prefix_length": "default_prefixlen",
            "min_prefix_length": "min_prefixlen",
            "max_prefix_length": "max_prefixlen",
            "default": "is_default",
        },
        refs={"address_scope": "address_scopes"},
        canonical={"prefixes": _joined},
        fixed="shared",
        editable="name description prefixes default_prefix_length min_prefix_length max_prefix_length default_quota "
        "address_scope_id default",
        required="name prefixes",
        holds="service",
    )

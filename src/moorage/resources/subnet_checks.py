"""Addresses of declared subnets that neutron would refuse, but only once their network or router had been made."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_address, ip_network
from itertools import pairwise

from moorage.base.errors import Fault
from moorage.cloud.core.resource_api import cidr
from moorage.resources.wanted import Wanted, WantedResource


class _Subnet:
    def __init__(self, resource: WantedResource) -> None:
        self.fields, self.declared, self.shape = resource.fields, resource.declared, resource.shape
        self.range = ip_network(cidr(self.fields["cidr"]))

    def __str__(self) -> str:
        return f"subnet '{self.declared.key}' ({self.range})"

    def has(self, address: str) -> bool:
        try:
            return ip_address(address.strip()) in self.range
        except ValueError:
            return False


def of_subnets(wanted: Wanted) -> Iterator[Fault]:
    """The fields of `wanted` are valid, each by itself."""
    subnets = {
        address: _Subnet(it)
        for address, it in wanted.resources.items()
        if it.declared.collection == "subnets" and it.fields.get("cidr") and not it.secret
    }
    on_network: dict[str, list[_Subnet]] = {}
    for address, subnet in subnets.items():
        yield from _pools_outside(subnet)
        if name := str(subnet.fields.get("network", "")):
            network = wanted.targets[address].get("networks", {}).get(name, name)
            on_network.setdefault(network, []).append(subnet)
    for together in on_network.values():
        yield from _overlaps(together, "on the same network")
    for address, router in wanted.resources.items():
        if router.declared.collection == "routers":
            named = dict.fromkeys(wanted.targets[address].get("subnets", {}).values())
            routed = [subnets[it] for it in named if it in subnets]
            yield from _overlaps(routed, f"and both are on router '{router.declared.key}'")
            yield from _gateways_outside(routed, router.declared.key)


def _pools_outside(subnet: _Subnet) -> Iterator[Fault]:
    typed = subnet.shape.api.typed(
        {"allocation_pools": subnet.fields.get("allocation_pools", [])}, ["allocation_pools"]
    )
    for end in (end for pool in typed["allocation_pools"] for end in (pool.start, pool.end) if not subnet.has(end)):
        message = f"{end} in 'allocation_pools' is not an address of {subnet}"
        yield Fault(subnet.declared.place("allocation_pools"), message, "correct it, or the 'cidr'")


def _overlaps(subnets: Iterable[_Subnet], where: str) -> Iterator[Fault]:
    # Of two ranges that overlap, one holds the other, and so also the one that comes next.
    for wider, inner in pairwise(sorted(subnets, key=lambda it: (it.range.version, it.range))):
        if wider.range.overlaps(inner.range):
            message = f"{inner} overlaps {wider}, {where}"
            yield Fault(inner.declared.place("cidr"), message, "give one of them another 'cidr'")


def _gateways_outside(subnets: Iterable[_Subnet], router: str) -> Iterator[Fault]:
    """Only a subnet without a router may have its gateway elsewhere."""
    for subnet in subnets:
        if (gateway := subnet.fields.get("gateway_ip")) and not subnet.has(gateway):
            message = f"{gateway} is not an address of {subnet}, so router '{router}' cannot take it"
            yield Fault(subnet.declared.place("gateway_ip"), message, "correct 'gateway_ip', or leave it out")

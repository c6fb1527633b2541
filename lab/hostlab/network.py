"""A bridge in its own namespace, with one cable to the machine and one to each running host. Nothing has a gateway."""

import os
from collections.abc import Mapping
from pathlib import Path

from . import apt
from .layout import IPV6_PREFIX, MACHINE_ADDRESS, REPOSITORY_ADDRESS, SUBNET, Host
from .system import LabError, attempt, run

SWITCH = "moorage-hosts"
UPLINK = "moorage-hosts"
SPARES = ("eth1", "eth2")


def path(namespace: str) -> Path:
    return Path("/run/netns", namespace)


def namespace_of(host: Host) -> str:
    return f"{SWITCH}-{host.name}"


def exists() -> bool:
    return os.path.ismount(path(SWITCH)) and _has_uplink()


def create() -> None:
    _refuse_if_used(SUBNET)
    run("ip", "netns", "add", SWITCH)
    # Without an address of its own, a bridge borrows one from a port and changes it as hosts come and go.
    _ip(SWITCH, f"link add switch address {_mac(REPOSITORY_ADDRESS)} type bridge")
    _ip(SWITCH, f"address add {REPOSITORY_ADDRESS}/24 dev switch")
    _ip(SWITCH, "link set switch up")
    _ip(None, f"link add {UPLINK} type veth peer name machine netns {SWITCH}")
    _ip(SWITCH, "link set machine master switch up")
    # A new interface inherits the machine's forwarding, which a container engine may have turned on.
    Path(f"/proc/sys/net/ipv4/conf/{UPLINK}/forwarding").write_text("0")
    if (ipv6 := Path(f"/proc/sys/net/ipv6/conf/{UPLINK}/disable_ipv6")).exists():
        ipv6.write_text("1")
    _ip(None, f"address add {MACHINE_ADDRESS}/24 dev {UPLINK}")
    _ip(None, f"link set {UPLINK} up")


def remove() -> None:
    if _has_uplink():
        _ip(None, f"link delete {UPLINK}")
    _delete_namespace(SWITCH)


def plug(host: Host) -> None:
    namespace = namespace_of(host)
    run("ip", "netns", "add", namespace)
    # The same MAC at every boot keeps the neighbours' ARP caches true.
    _ip(SWITCH, f"link add {host.name} type veth peer name eth0 address {_mac(host.address)} netns {namespace}")
    _ip(SWITCH, f"link set {host.name} master switch up")
    _ip(namespace, f"address add {host.address}/24 dev eth0")
    _ip(namespace, "link set lo up")
    _ip(namespace, "link set eth0 up")
    if host.image.openstack:
        _plug_spares(host)
    if host.ipv6_address:
        _offer_ipv6()
        _ip(namespace, f"address add {host.ipv6_address}/64 dev eth0 nodad")


def _plug_spares(host: Host) -> None:
    """Further interfaces on the same switch, which are down and have no address."""
    apt.install_tools({"ethtool": "ethtool"})
    for name in SPARES:
        _ip(SWITCH, f"link add {host.name}-{name} type veth peer name {name} netns {namespace_of(host)}")
        _ip(SWITCH, f"link set {host.name}-{name} master switch up")
        # Or the host would answer there for the address of eth0.
        _ip(namespace_of(host), f"link set {name} arp off")
        # A real cable carries finished checksums, and Open vSwitch in userspace counts on that.
        run("ip", "netns", "exec", SWITCH, "ethtool", "--offload", f"{host.name}-{name}", "tx", "off")


def _offer_ipv6() -> None:
    """Give the machine its address in the lab's private IPv6 network."""
    _refuse_if_used(f"{IPV6_PREFIX}/64", "-6")
    settings = Path("/proc/sys/net/ipv6/conf", UPLINK)
    for name in ("forwarding", "accept_ra", "disable_ipv6"):
        (settings / name).write_text("0")
    _ip(None, f"address replace {IPV6_PREFIX}1/64 dev {UPLINK} nodad")


def _refuse_if_used(subnet: str, family: str = "-4") -> None:
    routes = run("ip", family, "route", "show", "root", subnet).splitlines()
    if taken := [route for route in routes if f"dev {UPLINK} " not in route]:
        raise LabError(f"this machine already uses {subnet} ({taken[0]}). Stop whatever added that route.")


def claim(subnet: str, *, floating: bool = False) -> None:
    """Send all of a range to the bridge, so that nothing that is meant for a server goes anywhere else."""
    _refuse_if_used(subnet)
    _ip(None, f"route replace {subnet} {f'via {REPOSITORY_ADDRESS}' * floating} dev {UPLINK} src {MACHINE_ADDRESS}")


def join(host: Host, subnet: str, floating: str) -> None:
    """For a host whose own subnet need not be the bridge's."""
    for reachable in {subnet, SUBNET}:
        _ip(namespace_of(host), f"route replace {reachable} dev eth0")
    _ip(namespace_of(host), f"route replace {floating} via {REPOSITORY_ADDRESS} dev eth0")
    _ip(SWITCH, f"route replace {host.address}/32 dev switch")


def translate(fixed: Mapping[str, str]) -> None:
    """The switch leads each floating address to its fixed one. It has no route out of the lab."""
    rules = "".join(f"ip daddr {floating} dnat to {address}; " for floating, address in fixed.items())
    chains = f"chain in {{ type nat hook prerouting priority dstnat; {rules}}}; "
    chains += "chain out { type nat hook postrouting priority srcnat; ct status dnat masquerade; };"
    inside = ("ip", "netns", "exec", SWITCH)
    run(
        *inside,
        "sysctl",
        "net.ipv4.ip_forward=1",
        *(f"net.ipv4.conf.{it}.send_redirects=0" for it in ("all", "switch")),
    )
    run(*inside, "nft", f"add table ip floating; delete table ip floating; table ip floating {{ {chains} }}")


def unplug(host: Host) -> None:
    if path(SWITCH).exists() and attempt("ip", "-netns", SWITCH, "link", "show", host.name).returncode == 0:
        for spare in SPARES:
            attempt("ip", "-netns", SWITCH, "link", "delete", f"{host.name}-{spare}")
        _ip(SWITCH, f"link delete {host.name}")
    _delete_namespace(namespace_of(host))


def _has_uplink() -> bool:
    return Path("/proc/sys/net/ipv4/conf", UPLINK).exists()


def _delete_namespace(namespace: str) -> None:
    if path(namespace).exists():
        run("ip", "netns", "delete", namespace)


def _mac(address: str) -> str:
    return "02:00:" + ":".join(f"{int(part):02x}" for part in address.split("."))


def _ip(namespace: str | None, command: str) -> None:
    run("ip", *(["-netns", namespace] if namespace else []), *command.split())

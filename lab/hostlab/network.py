"""A bridge in its own namespace, with one cable to the machine and one to each running host. Nothing has a gateway."""

import os
from pathlib import Path

from .layout import MACHINE_ADDRESS, REPOSITORY_ADDRESS, SUBNET, Host
from .system import LabError, attempt, run

SWITCH = "moorage-hosts"
UPLINK = "moorage-hosts"


def path(namespace: str) -> Path:
    return Path("/run/netns", namespace)


def namespace_of(host: Host) -> str:
    return f"{SWITCH}-{host.name}"


def exists() -> bool:
    return os.path.ismount(path(SWITCH)) and _has_uplink()


def create() -> None:
    if taken := run("ip", "route", "show", "root", SUBNET).strip():
        raise LabError(f"this machine already uses {SUBNET} ({taken}). Stop whatever added that route.")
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


def unplug(host: Host) -> None:
    if path(SWITCH).exists() and attempt("ip", "-netns", SWITCH, "link", "show", host.name).returncode == 0:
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

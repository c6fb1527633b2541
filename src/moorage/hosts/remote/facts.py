"""What a host is made of. Only what stays the same from run to run belongs here, since a change makes a revision."""

from __future__ import annotations

import ipaddress
import json
import os
import shutil
import time
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run, which

# The interfaces of containers and guests come and go.
_PASSING = ("veth", "tap", "bonding_masters")


def gather(context: Context) -> dict[str, Any]:
    memory = read_pairs("/proc/meminfo", ":").get("MemTotal", "0").split()[0]
    interfaces = _interfaces()
    return {
        "system": _system(),
        "processors": _processors(),
        "memory": {"bytes": int(memory) << 10, "mib": int(memory) >> 10},
        "disks": [_disk(name) for name in _listed("/sys/block") if _is_disk(name)],
        "data_file_system": {"gib": shutil.disk_usage("/var/lib" if os.path.isdir("/var/lib") else "/").total >> 30},
        # The controller judges this, and stores only its verdict.
        "clock": {"time": time.time()},
        "interfaces": interfaces,
        "default_ipv4": default_route(_routes("-4"), interfaces, ipv6=False),
        "default_ipv6": default_route(_routes("-6"), interfaces, ipv6=True),
    }


def read_text(path: str) -> str:
    try:
        return (read_file(path) or b"").decode(errors="replace").strip()
    except OSError:
        return ""


def read_pairs(path: str, separator: str) -> dict[str, str]:
    parts = (line.partition(separator) for line in read_text(path).splitlines())
    return {key.strip(): value.strip().strip('"') for key, _, value in parts}


def _listed(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _system() -> dict[str, str]:
    release, kernel = read_pairs("/etc/os-release", "="), os.uname()
    return {
        "hostname": kernel.nodename,
        "kernel": kernel.release,
        "architecture": kernel.machine,
        "distribution": release.get("ID", kernel.sysname.lower()),
        "version": release.get("VERSION_ID", ""),
        "codename": release.get("VERSION_CODENAME", ""),
    }


def _processors() -> dict[str, Any]:
    model = read_pairs("/proc/cpuinfo", ":").get("model name", "")
    return {"count": os.cpu_count() or 0, "model": model, "kvm": os.path.exists("/dev/kvm")}


def _is_disk(name: str) -> bool:
    return not name.startswith(("ram", "zram", "dm-", "sr")) and read_text(f"/sys/block/{name}/size") not in ("", "0")


def _disk(name: str) -> dict[str, Any]:
    return {
        "path": f"/dev/{name}",
        "bytes": int(read_text(f"/sys/block/{name}/size")) * 512,
        "rotational": read_text(f"/sys/block/{name}/queue/rotational") == "1",
        "model": read_text(f"/sys/block/{name}/device/model"),
    }


def interface_names() -> list[str]:
    return [name for name in _listed("/sys/class/net") if not name.startswith(_PASSING)]


def _interfaces() -> dict[str, Any]:
    """`ip` is asked first, since /sys in a container may show the interfaces of the machine around it."""
    listing = run(["ip", "-json", "address"], check=False).stdout if which("ip") else ""
    if links := {link["ifname"]: link for link in json.loads(listing or "[]") if "ifname" in link}:
        return {name: _interface(links[name]) for name in sorted(links) if not name.startswith(_PASSING)}
    return {
        name: {
            "mac": read_text(f"/sys/class/net/{name}/address"),
            "mtu": int(read_text(f"/sys/class/net/{name}/mtu") or 0),
            "addresses": [],
        }
        for name in interface_names()
    }


def _interface(link: dict[str, Any]) -> dict[str, Any]:
    lasting = [it for it in link.get("addr_info", ()) if "local" in it and _lasts(it)]
    return {
        "mac": read_text(f"/sys/class/net/{link['ifname']}/address") or link.get("address", ""),
        "mtu": link.get("mtu", 0),
        "addresses": [f"{it['local']}/{it['prefixlen']}" for it in lasting],
    }


def _lasts(address: dict[str, Any]) -> bool:
    return address.get("scope") != "link" and not address.get("temporary") and not address.get("deprecated")


def _routes(family: str) -> list[dict[str, Any]]:
    listing = run(["ip", "-json", family, "route", "show", "default"], check=False).stdout if which("ip") else ""
    return list(json.loads(listing or "[]"))


def default_route(routes: list[dict[str, Any]], interfaces: dict[str, Any], ipv6: bool) -> dict[str, str]:
    """The default route with the lowest metric, and the host's address on it. Empty if there is none."""
    usable = [it for it in routes if it.get("type", "unicast") == "unicast" and "linkdown" not in it.get("flags", ())]
    if not usable:
        return {}
    route = min(usable, key=lambda it: it.get("metric", 0))
    hop = (route.get("nexthops") or [route])[0]
    name, gateway = hop.get("dev", ""), hop.get("gateway") or hop.get("via", {}).get("host", "")
    addresses = map(ipaddress.ip_interface, interfaces.get(name, {}).get("addresses", ()))
    own = [it for it in addresses if (it.version == 6) == ipv6]
    near = [it for it in own if gateway and ipaddress.ip_address(gateway) in it.network]
    address = route.get("prefsrc") or next((str(it.ip) for it in (*near, *own)), "")
    return {"interface": name, "gateway": gateway, "address": address}

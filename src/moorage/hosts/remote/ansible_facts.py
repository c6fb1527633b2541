"""The common facts under the names, and in the shapes, that Ansible gives them. They too stay the same between runs."""

from __future__ import annotations

import ipaddress
import json
import os
import platform
import re
import socket
import threading
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.facts import gather, interface_names, read_pairs, read_text
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure

_RESOLVER_SECONDS = 20
_DISTRIBUTIONS = {
    "almalinux": ("AlmaLinux", "RedHat"),
    "alpine": ("Alpine", "Alpine"),
    "centos": ("CentOS", "RedHat"),
    "debian": ("Debian", "Debian"),
    "fedora": ("Fedora", "RedHat"),
    "ol": ("OracleLinux", "RedHat"),
    "rhel": ("RedHat", "RedHat"),
    "rocky": ("Rocky", "RedHat"),
    "ubuntu": ("Ubuntu", "Debian"),
}
_PACKAGE_MANAGERS = {"Alpine": "apk", "Debian": "apt", "RedHat": "dnf"}
_LINK_TYPES = {"1": "ether", "32": "infiniband", "512": "ppp", "772": "loopback", "65534": "tunnel"}


def gather_with_ansibles(context: Context, names: bool) -> dict[str, Any]:
    """With `names`, the resolver is asked for the host's full name."""
    facts = {**_platform(), **_distribution(), **_hardware(), **_network(), "dns": _resolver_settings()}
    if names:
        facts["fqdn"] = _full_name()
        facts["domain"] = facts["fqdn"].partition(".")[2]
    return {**gather(context), "ansible": facts}


def _platform() -> dict[str, Any]:
    kernel = os.uname()
    facts = {
        "system": kernel.sysname,
        "kernel": kernel.release,
        "kernel_version": kernel.version,
        "machine": kernel.machine,
        "architecture": re.sub("i[3-6]86", "i386", kernel.machine),
        "nodename": kernel.nodename,
        "hostname": kernel.nodename.partition(".")[0],
        "python_version": platform.python_version(),
    }
    if machine_id := read_text("/var/lib/dbus/machine-id") or read_text("/etc/machine-id"):
        facts["machine_id"] = machine_id
    if os.path.isdir("/run/systemd/system"):
        facts["service_mgr"] = "systemd"
    return facts


def _full_name() -> str:
    found: list[str] = []
    asking = threading.Thread(target=lambda: found.append(socket.getfqdn()), daemon=True)
    asking.start()
    asking.join(_RESOLVER_SECONDS)
    if not found:
        raise Failure(f"the resolver did not give the host's name within {_RESOLVER_SECONDS} s; add it to /etc/hosts")
    return found[0]


def _distribution() -> dict[str, Any]:
    """Nothing is given for a system whose name in Ansible is not known."""
    release = read_pairs("/etc/os-release", "=")
    if release.get("ID") not in _DISTRIBUTIONS:
        return {}
    name, family = _DISTRIBUTIONS[release["ID"]]
    facts = {"distribution": name, "os_family": family, "pkg_mgr": _PACKAGE_MANAGERS[family]}
    if family == "RedHat" and os.path.basename(os.path.realpath("/usr/bin/dnf")) == "dnf5":
        facts["pkg_mgr"] = "dnf5"
    version = release.get("VERSION_ID", "")
    if name == "Debian" and re.fullmatch(r"[0-9]+\.[0-9]+", read_text("/etc/debian_version")):
        version = read_text("/etc/debian_version")
        facts["distribution_minor_version"] = version.partition(".")[2]
    if version:
        facts["distribution_version"] = version
        facts["distribution_major_version"] = version.partition(".")[0]
    in_brackets = re.search(r"\((.*)\)", release.get("VERSION", ""))
    if "VERSION_CODENAME" in release:
        facts["distribution_release"] = release["VERSION_CODENAME"]
    elif in_brackets:
        facts["distribution_release"] = in_brackets[1]
    return facts


def _hardware() -> dict[str, Any]:
    memory = read_pairs("/proc/meminfo", ":")
    described = read_text("/proc/cpuinfo")
    processor = read_pairs("/proc/cpuinfo", ":")
    logical = len(re.findall(r"^processor\s*:", described, re.MULTILINE)) or os.cpu_count() or 1
    sockets = len(set(re.findall(r"^physical id\s*: (.*)", described, re.MULTILINE))) or logical
    cores = int(processor.get("cpu cores", 1))
    return {
        "memtotal_mb": int(memory.get("MemTotal", "0").split()[0]) >> 10,
        "swaptotal_mb": int(memory.get("SwapTotal", "0").split()[0]) >> 10,
        "processor_count": sockets,
        "processor_cores": cores,
        "processor_threads_per_core": int(processor.get("siblings", cores)) // cores,
        "processor_vcpus": logical,
        "processor_nproc": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else logical,
    }


def _resolver_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for keyword, *words in filter(None, map(str.split, read_text("/etc/resolv.conf").splitlines())):
        if keyword == "nameserver":
            settings.setdefault("nameservers", []).extend(words)
        elif keyword in ("search", "sortlist"):
            settings[keyword] = words
        elif keyword == "domain" and words:
            settings[keyword] = words[0]
        elif keyword == "options":
            settings[keyword] = {word.partition(":")[0]: word.partition(":")[2] or True for word in words}
    return settings


def _ip(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(run(["ip", "-json", *words], check=False).stdout or "[]"))


def _network() -> dict[str, Any]:
    if not which("ip"):
        return {}
    addresses = {link.get("ifname"): link.get("addr_info", []) for link in _ip("address")}
    interfaces = {name: _interface(name, addresses.get(name, [])) for name in interface_names()}
    ipv4 = [each["address"] for interface in interfaces.values() for each in _ipv4_of(interface)]
    ipv6 = [each["address"] for interface in interfaces.values() for each in interface.get("ipv6", ())]
    return {
        **{re.sub("[-:]", "_", name): interface for name, interface in interfaces.items()},
        "interfaces": list(interfaces),
        "all_ipv4_addresses": [address for address in ipv4 if not address.startswith("127.")],
        "all_ipv6_addresses": [address for address in ipv6 if address != "::1"],
        "default_ipv4": _default("-4", interfaces),
        "default_ipv6": _default("-6", interfaces),
    }


def _ipv4_of(interface: dict[str, Any]) -> list[dict[str, Any]]:
    return [interface["ipv4"], *interface.get("ipv4_secondaries", ())] if "ipv4" in interface else []


def _interface(name: str, addresses: list[dict[str, Any]]) -> dict[str, Any]:
    folder = f"/sys/class/net/{name}"
    facts: dict[str, Any] = {"device": name}
    if read_text(f"{folder}/address").strip("0:"):
        facts["macaddress"] = read_text(f"{folder}/address")
    facts["mtu"] = int(read_text(f"{folder}/mtu") or 0)
    facts["active"] = read_text(f"{folder}/operstate") != "down"
    facts["type"] = _LINK_TYPES.get(read_text(f"{folder}/type"), "unknown")
    for kind in ("bridge", "bonding"):
        if os.path.isdir(f"{folder}/{kind}"):
            facts["type"] = kind
    for address in (each for each in addresses if "local" in each and not each.get("temporary")):
        if address["family"] == "inet6":
            described = {"address": address["local"], "prefix": str(address["prefixlen"]), "scope": address["scope"]}
            facts.setdefault("ipv6", []).append(described)
        elif "ipv4" in facts:
            facts.setdefault("ipv4_secondaries", []).append(_ipv4(address))
        else:
            facts["ipv4"] = _ipv4(address)
    return facts


def _ipv4(address: dict[str, Any]) -> dict[str, str]:
    network = ipaddress.IPv4Interface(f"{address['local']}/{address['prefixlen']}").network
    return {
        "address": address["local"],
        "broadcast": address.get("broadcast", ""),
        "netmask": str(network.netmask),
        "network": str(network.network_address),
        "prefix": str(network.prefixlen),
    }


def _default(family: str, interfaces: dict[str, Any]) -> dict[str, Any]:
    """The default route, with the address that it sends from."""
    routes = sorted(_ip(family, "route", "show", "default"), key=lambda route: route.get("metric", 0))
    route = {**routes[0], **routes[0].get("nexthops", [{}])[0]} if routes else {}
    if not (interface := interfaces.get(route.get("dev", ""))):
        return {}
    ipv6 = [each for each in interface.get("ipv6", ()) if each["scope"] == "global"]
    candidates = _ipv4_of(interface) if family == "-4" else ipv6
    source = next((each for each in candidates if each["address"] == route.get("prefsrc")), None)
    if not source and "prefsrc" in route:
        source = {"address": route["prefsrc"]}
    facts = {"gateway": route["gateway"]} if "gateway" in route else {}
    facts["interface"] = route["dev"]
    facts.update(source or (candidates[0] if candidates else {}))
    facts.update({key: interface[key] for key in ("macaddress", "mtu", "type") if key in interface})
    if family == "-4":
        facts["alias"] = route["dev"]
    return facts

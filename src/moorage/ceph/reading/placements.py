"""Reading a service's placement, in each of cephadm's forms."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from moorage.base.errors import refusal
from moorage.base.fields import Fields
from moorage.views.model import Placement

_ADDRESS_VECTOR = re.compile(r"\[v2:([\d.]+|\[[0-9A-Fa-f:]+\]):3300(?:/0)?,v1:\1:6789(?:/0)?\]")


class Placed(NamedTuple):
    placement: Placement | None
    regex: str = ""
    networks: tuple[tuple[str, str], ...] = ()
    """Hosts, each with the network or the address that its monitor is to use."""


def read_placement(document: Fields, *, monitors: bool) -> Placed:
    if "host_pattern" in document:
        if "placement" in document:
            document.fault("host_pattern", "'host_pattern' stands beside 'placement'", "move it into the placement")
        glob, regex = _pattern(document)
        return Placed(Placement(document.place("host_pattern"), pattern=glob), regex)
    fields = document.child("placement", ("hosts", "label", "host_pattern", "count", "count_per_host"))
    fields.refuse_emptied()
    if fields.integer("count_per_host", 1, least=1) != 1:
        fields.fault("count_per_host", "a host runs one daemon of a service", "declare a second service instead")
    hosts = dict(_hosts(fields, monitors))
    label, (glob, regex), count = fields.text("label"), _pattern(fields), fields.integer("count", least=1)
    if hosts and (label or glob or regex):
        fields.fault("hosts", "a placement has 'hosts', or else 'label' or 'host_pattern'", "remove one of them")
    if not (hosts or label or glob or regex or count):
        return Placed(None)
    networks = tuple((name, network) for name, network in hosts.items() if network)
    return Placed(Placement(fields.at, tuple(hosts) or None, label, glob, count or None), regex, networks)


def _pattern(fields: Fields) -> tuple[str, str]:
    """A glob, or else a regular expression."""
    if not isinstance(fields.data.get("host_pattern"), dict):
        return fields.text("host_pattern"), ""
    inner = fields.child("host_pattern", ("pattern", "pattern_type"))
    inner.require("pattern", "'node*'")
    if inner.choice("pattern_type", ("fnmatch", "regex"), "fnmatch") == "fnmatch":
        return inner.text("pattern"), ""
    try:
        return "", re.compile(inner.text("pattern")).pattern
    except (re.error, OverflowError, RecursionError):
        inner.wrong("pattern", "a regular expression", "'node[1-3]'")
        return "", ""


def _hosts(placement: Fields, monitors: bool) -> Iterator[tuple[str, str]]:
    for item, at in placement.items("hosts"):
        entry = Fields(item if isinstance(item, dict) else {"hostname": item}, "a placed host", at, placement.faults)
        entry.allow(("hostname", "network", "name"))
        entry.require("hostname", "node1")
        rest, _, daemon = entry.text("hostname").partition("=")
        name, _, network = rest.partition(":")
        if (daemon or entry.text("name")) not in ("", name):
            placement.faults.add(at, "a daemon is named after its host", f"write {name} alone")
        if (network := network or entry.text("network")) and not monitors:
            placement.faults.add(at, "only a monitor can be given a network", f"write {name} alone")
        elif network and not (network := _network(network)):
            entry.wrong("network", "an address or a network, with Ceph's usual ports", "192.0.2.0/24")
        if name:
            yield name, network


def _network(text: str) -> str:
    vector = _ADDRESS_VECTOR.fullmatch(text)
    try:
        return str(ipaddress.ip_network((vector[1] if vector else text).strip("[]"), strict=False))
    except ValueError:
        return ""


def from_words(text: str) -> dict[str, Any]:
    """A placement as the command line gives it, such as `3 label:mon`, as a document would."""
    words = text.split() if " " in text.strip() else re.split(";" if ";" in text or "[" in text else ",", text.strip())
    placement: dict[str, Any] = {}
    for index, word in enumerate(filter(None, words)):
        prefix, _, value = word.partition(":")
        if word.isdecimal() and not index:
            found: dict[str, Any] = {"count": word}
        elif value and prefix in ("count", "count-per-host", "label"):
            found = {prefix.replace("-", "_"): value}
        elif value and prefix == "regex":
            found = {"host_pattern": {"pattern": value, "pattern_type": "regex"}}
        elif not value and set(word) & set("*?["):
            found = {"host_pattern": word}
        else:
            placement.setdefault("hosts", []).append(word)
            continue
        if twice := placement.keys() & found.keys():
            raise refusal(f"the placement '{text}' gives '{min(twice)}' twice", "remove one of them")
        placement |= found
    return placement

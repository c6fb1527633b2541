"""Reading a service's placement, in each of cephadm's forms."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from moorage.base.errors import refusal
from moorage.base.fields import Fields
from moorage.base.keys import (
    Choice,
    Integer,
    Listed,
    Section,
    Text,
    TextOrChild,
)
from moorage.ceph.model import MOST_PER_HOST
from moorage.views.model import Placement

_ADDRESS_VECTOR = re.compile(r"\[v2:([\d.]+|\[[0-9A-Fa-f:]+\]):3300(?:/0)?,v1:\1:6789(?:/0)?\]")


class Placed(NamedTuple):
    placement: Placement | None
    regex: str = ""
    networks: tuple[tuple[str, str], ...] = ()
    """Hosts, each with the network or the address that its monitor is to use."""
    per_host: int = 0


class PatternKeys(Section):
    pattern = Text("A glob, or a regular expression", required=True, example="'node*'")
    pattern_type = Choice("Which of the two it is", ("fnmatch", "regex"), "fnmatch")


class PlacedHostKeys(Section):
    hostname = Text("The host's name", required=True, example="node1")
    network = Text("The network or address of its monitor")
    name = Text("The daemon's name, which must be the host's")


class PlacementKeys(Section):
    hosts = Listed("These hosts", PlacedHostKeys, "a placed host", short_for="hostname")
    label = Text("The hosts with this label")
    host_pattern = TextOrChild("The hosts whose names match", PatternKeys)
    count = Integer("How many daemons, as far as those hosts can run them", least=1)
    count_per_host = Integer("How many daemons on each of those hosts", least=1, most=MOST_PER_HOST)


def read_placement(document: Fields, *, monitors: bool, colocates: bool) -> Placed:
    """`colocates` says that a host can run several of the service's daemons."""
    if "host_pattern" in document:
        if "placement" in document:
            document.fault("host_pattern", "'host_pattern' stands beside 'placement'", "move it into the placement")
        glob, regex = _pattern(PlacementKeys.host_pattern.read(document))
        return Placed(Placement(document.place("host_pattern"), pattern=glob), regex)
    fields = PlacementKeys.under(document, "placement")
    fields.refuse_emptied()
    hosts = dict(_hosts(fields, monitors))
    glob, regex = _pattern(fields.host_pattern)
    if hosts and (fields.label or glob or regex):
        fields.fault("hosts", "a placement has 'hosts', or else 'label' or 'host_pattern'", "remove one of them")
    selects = bool(hosts or fields.label or glob or regex)
    if fields.count_per_host > 1:
        _check_per_host(fields, selects=selects, colocates=colocates)
    if not (selects or fields.count):
        return Placed(None)
    networks = tuple((name, network) for name, network in hosts.items() if network)
    placement = Placement(fields.at, tuple(hosts) or None, fields.label, glob, fields.count or None)
    return Placed(placement, regex, networks, fields.count_per_host)


def _check_per_host(fields: PlacementKeys, *, selects: bool, colocates: bool) -> None:
    if not colocates:
        fields.fault("count_per_host", "a host runs one daemon of a service of this type", "remove 'count_per_host'")
    elif fields.count:
        fields.fault("count_per_host", "a placement has 'count' or 'count_per_host'", "remove one of them")
    elif not selects:
        cure = "add 'hosts', 'label' or 'host_pattern'"
        fields.fault("count_per_host", "'count_per_host' does not say on which hosts", cure)


def _pattern(written: str | PatternKeys) -> tuple[str, str]:
    """A glob and a regular expression, of which at least one is empty."""
    if isinstance(written, str):
        return written, ""
    if written.pattern_type == "fnmatch":
        return written.pattern, ""
    try:
        return "", re.compile(written.pattern).pattern
    except (re.error, OverflowError, RecursionError):
        written.wrong("pattern", "a regular expression", "'node[1-3]'")
        return "", ""


def _hosts(placement: PlacementKeys, monitors: bool) -> Iterator[tuple[str, str]]:
    for entry in placement.hosts:
        rest, _, daemon = entry.hostname.partition("=")
        name, _, network = rest.partition(":")
        if (daemon or entry.name) not in ("", name):
            placement.faults.add(entry.at, "a daemon is named after its host", f"write {name} alone")
        if (network := network or entry.network) and not monitors:
            placement.faults.add(entry.at, "only a monitor can be given a network", f"write {name} alone")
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
    """Turn a placement from the command line, such as `3 label:mon`, into a spec's mapping."""
    separator = ";" if ";" in text or "[" in text else ","
    words = text.split() if " " in text.strip() else text.strip().split(separator)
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

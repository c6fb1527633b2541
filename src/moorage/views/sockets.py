"""The TCP addresses and ports on which components say that they listen, and those that two cannot share."""

import re
from collections.abc import Collection, Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import combinations, product
from typing import Any, NamedTuple

from moorage.base.errors import Faults, Position
from moorage.views.model import LISTENS
from moorage.views.places import site_place
from moorage.views.precedence import Ranking, value_kind
from moorage.views.stored import Views

_SOCKET = re.compile(r"(?:\[([^\[\]\s]+)\]|([^\[\]\s:]+)):([0-9]{1,5})")


class Socket(NamedTuple):
    address: str
    port: int

    def __str__(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"

    def clashes_with(self, other: "Socket") -> bool:
        """Whether `::` takes IPv4 too is up to each program, so the two families are held apart."""
        if self.port != other.port:
            return False
        own, theirs = _ip(self.address), _ip(other.address)
        if own is None or theirs is None:
            return self.address == other.address or "0.0.0.0" in (self.address, other.address)
        return own.version == theirs.version and (own == theirs or own.is_unspecified or theirs.is_unspecified)


def _ip(address: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address("127.0.0.1" if address == "localhost" else address)
    except ValueError:
        return None


def is_loopback(address: str) -> bool:
    ip = _ip(address)
    return ip is not None and ip.is_loopback


def _read(written: Any) -> Socket | None:
    match = _SOCKET.fullmatch(str(written))
    return Socket(match[1] or match[2], int(match[3])) if match else None


def _flattened(value: Any) -> Iterator[Any]:
    for item in value:
        yield from _flattened(item) if isinstance(item, list) else [item]


def _declared(views: Views, component: str, host: str) -> list[Any]:
    """It is empty while the link is pending, and if that reads a secret."""
    value = (views.view(component, host) or {}).get(LISTENS)
    return list(_flattened(value)) if isinstance(value, list) else []


def sockets_of(views: Views, component: str, host: str) -> list[Socket]:
    return [socket for socket in map(_read, _declared(views, component, host)) if socket]


def listeners(views: Views) -> list[str]:
    """The components that say where they listen, in the order of the files."""
    templates = views.templates.whole()
    return [name for _, name in sorted((it.at, name) for name, it in templates.items() if LISTENS in it.settings)]


def check_sockets(views: Views, hosts: Collection[str] | None, faults: Faults) -> None:
    """Only `hosts` are looked at, if they are given."""
    on_host: dict[str, list[str]] = {}
    for name in listeners(views):
        for host in views.members(name):
            if host and (hosts is None or host in hosts):
                on_host.setdefault(host, []).append(name)
    views.rows(on_host)
    for host, names in on_host.items():
        for name in names:
            _check_form(views, name, host, faults)
        for first, second in combinations(names, 2):
            for theirs, own in product(sockets_of(views, first, host), sockets_of(views, second, host)):
                if own.clashes_with(theirs):
                    other = f"{first} on {theirs} at {_place(views, first, host, theirs)}"
                    message = f"{second} would listen on {own}, and so would {other}"
                    cure = "give one of them another port, address or host"
                    faults.add(_place(views, second, host, own), message, cure, host=host)


def _check_form(views: Views, component: str, host: str, faults: Faults) -> None:
    for written in _declared(views, component, host):
        if not _read(written):
            at = site_place(views.templates[component].settings[LISTENS].at, component, views.templates.whole())
            message = f"'listens' of {component} gives '{written}', which is not ADDRESS:PORT"
            faults.add(at, message, "write it as in 0.0.0.0:80 or [::1]:80", host=host)


def _place(views: Views, component: str, host: str, socket: Socket) -> Position:
    """Where a value gives the component that port, or else where the site declares the component."""
    template, intent = views.templates[component], views.revision.intent
    for name in template.public():
        key = f"{component}.{name}"
        given = Ranking(intent, key).candidates(host, views.hosts[host].labels)
        if given and _has_port(name, (views.view(component, host) or {}).get(name), socket.port):
            return intent.place(given[-1].layer, value_kind(key), given[-1].name)
    return site_place(template.at, component, views.templates.whole())


def _has_port(name: str, value: Any, port: int) -> bool:
    if isinstance(value, dict):
        return any(_has_port(str(key), item, port) for key, item in value.items())
    return name.endswith("port") and value == port

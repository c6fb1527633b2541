"""Links that take a server's address from another host, where it listens only on loopback.

Nothing says that such a link is there to connect, or that no tunnel leads there, so these are only warnings.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from moorage.base.errors import Fault, Position
from moorage.base.values import revealed
from moorage.views.model import is_public, split_key
from moorage.views.places import site_place
from moorage.views.precedence import Entry, Ranking, value_keys, value_kind
from moorage.views.sockets import Socket, is_loopback, listeners, sockets_of
from moorage.views.stored import Views

_MEMBERS = re.compile(r"""members\(\s*['"]([\w-]+)['"]\s*\)""")
_ATTRIBUTE = re.compile(r"""[.'"](host\.address\b|\w+)""")


class Reader(NamedTuple):
    """A setting or a task that has links."""

    component: str
    name: str
    at: Position
    link: Any
    entry: Entry | None = None
    """For a link under `values`, which may count on only some hosts."""
    is_task: bool = False


def out_of_reach(views: Views, tasks: Iterable[Reader], changed: Collection[str] | None) -> Iterator[Fault]:
    """If `changed` is given, only links from or to those hosts are looked at."""
    if not (servers := listeners(views)):
        return
    for reader in (*_settings(views), *tasks):
        texts = list(_texts(reader.link))
        for server, attributes in _attributes_read(texts).items():
            if server not in servers or server == reader.component:
                continue
            concerned = {*views.members(server), *views.members(reader.component)}
            if changed is None or not concerned.isdisjoint(changed):
                yield from _warning(views, reader, server, attributes, " ".join(texts))


def _settings(views: Views) -> Iterator[Reader]:
    for component, template in views.templates.whole().items():
        for name in template.public():
            setting = template.settings[name]
            yield Reader(component, name, setting.at, setting.own_link)
    intent = views.revision.intent
    for key in value_keys(intent):
        ranking = Ranking(intent, key)
        for entry in (entry for entry in (ranking if ranking.has_links else ()) if entry.linked):
            yield Reader(*split_key(key), intent.place(entry.layer, value_kind(key), entry.name), entry.value, entry)


def _texts(link: Any) -> Iterator[str]:
    link = revealed(link)
    if isinstance(link, dict | list):
        for item in link.values() if isinstance(link, dict) else link:
            yield from _texts(item)
    elif isinstance(link, str | int):
        yield str(link)


def _attributes_read(texts: list[str]) -> dict[str, set[str]]:
    """By component, the attributes that are named between its `members(…)` and the next."""
    found: dict[str, set[str]] = {}
    for pieces in map(_MEMBERS.split, texts):
        for component, after in zip(pieces[1::2], pieces[2::2], strict=True):
            found.setdefault(component, set()).update(_ATTRIBUTE.findall(after))
    return found


def _warning(views: Views, reader: Reader, server: str, attributes: set[str], text: str) -> Iterator[Fault]:
    """At most one. A host that has the server too may well mean its own."""
    serving = sorted(filter(None, views.members(server)))
    clients = sorted(set(_hosts_of(views, reader)).difference(serving))
    views.rows(serving if clients else ())
    for host in serving if clients else ():
        if not (socket := _loopback_read(views, server, host, attributes, text)):
            continue
        if client := next((each for each in clients if _are_apart(views, host, each)), ""):
            message = (
                f"{reader.component}.{reader.name} takes the address of {server}, "
                f"which listens on {socket} of {host}, out of the reach of {client}"
            )
            has_listen = "listen" in views.templates[server].settings
            cure = f"link {server}.listen to host.address" if has_listen else f"have {server} listen on host.address"
            yield Fault(site_place(reader.at, reader.component, views.templates.whole()), message, cure)
            return


def _hosts_of(views: Views, reader: Reader) -> Iterator[str]:
    """The hosts on which the link counts."""
    hosts = filter(None, views.members(reader.component))
    if reader.is_task or reader.component not in views.templates:
        yield from hosts
        return
    setting = views.templates[reader.component].settings[reader.name]
    ranking = Ranking(views.revision.intent, f"{reader.component}.{reader.name}")
    own = (*reader.entry.rank, reader.entry.name) if reader.entry else None
    for host in hosts:
        given = [None, *((*it.rank, it.name) for it in ranking.candidates(host, views.hosts[host].labels))]
        if own in (given if setting.merges else given[-1:]):
            yield host


def _loopback_read(views: Views, server: str, host: str, attributes: set[str], text: str) -> Socket | None:
    """The socket whose loopback address the link reads, or whose port it has beside the host's own address."""
    view, sockets = views.view(server, host) or {}, sockets_of(views, server, host)
    read = [view[name] for name in attributes if name in view and is_public(name)]
    open_ports = {each.port for each in sockets if not is_loopback(each.address)}
    for socket in (each for each in sockets if each.port not in open_ports):
        if str(socket) in read or socket.address in read:
            return socket
        has_port = socket.port in read or re.search(rf"(?<![\w.]){socket.port}(?![\w.])", text)
        if "host.address" in attributes and has_port:
            return socket
    return None


def _are_apart(views: Views, one: str, other: str) -> bool:
    hosts = views.hosts[one], views.hosts[other]
    is_one_machine = all(host.local or is_loopback(host.address) for host in hosts)
    return not is_one_machine and (hosts[0].address != hosts[1].address or not hosts[0].address)

"""Reading the views of a revision, and what changed between two."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.base.values import Secret, same
from moorage.store.blobs import Ref, load_all
from moorage.store.revision import Revision
from moorage.store.table import Table
from moorage.views.labels import LABEL, Labels
from moorage.views.model import SITE, Template, is_public

View = dict[str, Any]
Row = dict[str, tuple[int, View | None]]
"""One host's views with their versions. A view that has gone keeps its version, to go on from if it returns."""

FACTS = "facts"
"""The kind of output that holds each host's facts."""

ADDRESSES = "addresses"
"""The kind of output that says where each machine is, what its host key is, and which user works on it."""

LOGIN = "login:"
"""Begins each kind of output that holds a login. It outlives its component, so that what was made can be deleted."""

ABSENT: Any = object()
_LARGE = 1024
_NONE: Table[Any] = Table()


class Views:
    """A revision's hosts, templates and views, each read when it is first needed."""

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.declared_hosts = _located(revision.intent.merged("host", Host), outputs(revision, ADDRESSES))
        """The hosts with only their own labels, as an edit of one must write it back."""
        self.templates: Table[Template] = revision.templates.of(Template)
        self._rows: dict[str, Row] = {}
        self._large: dict[bytes, Any] = {}

    @classmethod
    def of(cls, revision: Revision) -> "Views":
        if "views" not in revision.__dict__:
            revision.__dict__["views"] = cls(revision)
        views: Views = revision.__dict__["views"]
        return views

    @property
    def labels(self) -> Labels:
        return Labels.of(self.revision.intent)

    @cached_property
    def hosts(self) -> Table[Host]:
        """The hosts, each with all its labels, the implied ones included."""
        return self.labels.on(self.declared_hosts)

    @cached_property
    def host_order(self) -> list[str]:
        from moorage.views.groups import as_declared

        return as_declared(self.revision.intent, "host", self.declared_hosts.whole())

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        from moorage.views.groups import as_declared, groups_of

        hosts, declared = self.declared_hosts.whole(), self.labels.declared
        labels = {name: declared[name] for name in as_declared(self.revision.intent, LABEL, declared)}
        return groups_of({name: hosts[name].labels for name in self.host_order}, labels)

    def changed_hosts(self, other: "Views") -> set[str]:
        if self.labels.declared == other.labels.declared:
            return self.declared_hosts.differences(other.declared_hosts)
        return self.hosts.differences(other.hosts)

    def hosts_seen_otherwise(self, other: "Views") -> set[str]:
        """The hosts whose declarations or facts differ."""
        return self.changed_hosts(other) | outputs(self.revision, FACTS).differences(outputs(other.revision, FACTS))

    @property
    def site_name(self) -> str:
        return str(self.revision.intent.merged("site", str).get("name", ""))

    def members(self, component: str) -> list[str]:
        """Where a component has views: its hosts, the longest-serving first, or the site."""
        if component not in self.templates:
            return []
        return self.revision.members[component].load() if self.templates[component].placement else [SITE]

    def rows(self, hosts: Collection[str]) -> dict[str, Row]:
        """Rows that include those of these hosts."""
        if unread := [host for host in hosts if host not in self._rows]:
            refs = self.revision.views.some(unread)
            load_all(refs.values(), Row)
            for host in unread:
                ref = refs.get(host)
                self._rows[host] = {} if not ref else self._unpacked(ref.load()) if ref.digest else ref.load()
        return self._rows

    def row(self, host: str) -> Row:
        return self.rows([host])[host]

    def view(self, component: str, host: str) -> View | None:
        """A component's view on one host, with its private settings."""
        return self.row(host).get(component, (0, None))[1]

    def shown(self, host: str) -> dict[str, View]:
        """A host's views, as users see them."""
        views = ((name, view) for name, (_, view) in sorted(self.row(host).items()) if view is not None)
        return {name: public(view) for name, view in views if not self.templates[name].internal}

    def _unpacked(self, row: Row) -> Row:
        """A copy of a row with its large values read.

        The stored row stays packed, since later revisions inherit it and would each keep a copy of those values.
        """
        for component, (version, view) in row.items():
            if view and Ref in map(type, view.values()):
                large = {name: self._shared(value) for name, value in view.items() if type(value) is Ref}
                row = row | {component: (version, view | large)}
        return row

    def _shared(self, ref: Ref) -> Any:
        if ref.digest not in self._large:
            self._large[ref.digest] = Ref(None, ref.digest, ref.reader).load()
        return self._large[ref.digest]


def located(host: Host, where: Mapping[str, Any] | None) -> Host:
    where = where or {"address": "", "addresses": {}, "host_key": ""}
    if "user" in where:
        host = host.logged_in_as(where["user"])
    ssh = replace(host.ssh, host_key=where["host_key"], own_identity=where.get("own_identity", False))
    return replace(host, address=where["address"], addresses=where["addresses"], ssh=ssh)


def _located(hosts: Table[Host], learned: Table[Any]) -> Table[Host]:
    if not (known := learned.whole()):
        return hosts
    return hosts.updated({name: located(it, known[name]) for name, it in hosts.some(known).items() if it.group})


def public(view: View) -> View:
    # Private settings stand last.
    if not view or is_public(next(reversed(view))):
        return view
    return {name: value for name, value in view.items() if is_public(name)}


class Packer:
    """Gives each large value a blob of its own, which all the views that hold it share."""

    def __init__(self) -> None:
        self._packed: dict[int, Any] = {}

    def row(self, row: Row, stored: Row) -> Row:
        """What is still the same as in the `stored` row is packed already."""
        return {
            component: entry if entry is stored.get(component) else (entry[0], entry[1] and self._view(entry[1]))
            for component, entry in row.items()
        }

    def _view(self, view: View) -> View:
        return {
            name: value if type(value) is int or (type(value) is str and len(value) < _LARGE) else self._value(value)
            for name, value in view.items()
        }

    def _value(self, value: Any) -> Any:
        if id(value) not in self._packed:
            self._packed[id(value)] = Ref(value) if _size(value) >= _LARGE else value
        return self._packed[id(value)]


def _size(value: Any) -> int:
    if type(value) is Secret:
        return len(value.token) or _size(value.reveal())
    return len(msgspec.msgpack.encode(value)) if isinstance(value, str | list | dict) else 0


class Comparer:
    """A cached `same`, which compares two large values only once however many views hold them."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[bool, Any, Any]] = {}

    def __call__(self, a: Any, b: Any) -> bool:
        kind = type(a)
        if kind is not type(b) or kind is int or (kind is str and len(a) < _LARGE):
            return kind is type(b) and a == b
        if a is b:
            return True
        if (pair := (id(a), id(b))) not in self._known:
            self._known[pair] = (same(a, b), a, b)
        return self._known[pair][0]

    def each(self, these: list[Any], those: list[Any]) -> bool:
        return len(these) == len(those) and all(map(self, these, those))


class Change(NamedTuple):
    """A setting that differs. `host` is empty for the site's view; a side on which it does not exist is `ABSENT`."""

    component: str
    host: str
    setting: str
    old: Any
    new: Any


def changes(old: Revision, new: Revision, hosts: Collection[str] | None = None) -> Iterator[Change]:
    """The settings that differ between two revisions. `hosts`, if known, are those whose views may differ."""
    hosts = sorted(old.views.differences(new.views) if hosts is None else hosts)
    before, after, equal = Views.of(old).rows(hosts), Views.of(new).rows(hosts), Comparer()
    for host in hosts:
        for component in sorted(before[host].keys() | after[host].keys()):
            was, now = (public(rows[host].get(component, (0, None))[1] or {}) for rows in (before, after))
            for setting in () if was is now else was | now:
                a, b = was.get(setting, ABSENT), now.get(setting, ABSENT)
                if a is not b and not equal(a, b):
                    yield Change(component, host, setting, a, b)


def outputs(revision: Revision, kind: str) -> Table[Any]:
    """What was generated or learned for one setting, by host."""
    return revision.outputs.get(kind, _NONE)


def output_kind(key: str, *, generated: bool) -> str:
    return f"{'generate' if generated else 'output'}:{key}"

"""Adding the pools, clients and file systems of modules to the site's cluster."""

from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Position, suggest
from moorage.ceph.model import Cluster
from moorage.ceph.reading.cluster import ContentKeys, read_contents, with_filesystems
from moorage.engine.kind import ModulePart

_NOUNS = ("pool", "client", "file system")


def with_module(cluster: Cluster, part: ModulePart) -> Cluster:
    """An entry beside `use` takes the place of the module's own of that name."""
    faults = part.own.faults
    added: tuple[dict[str, Any], ...] = read_contents(ContentKeys.of(part.own))
    for change in part.changes:
        changed: tuple[dict[str, Any], ...] = read_contents(ContentKeys.of(change))
        for noun, own, entries in zip(_NOUNS, added, changed, strict=True):
            for name, entry in entries.items():
                if name in own:
                    own[name] = entry
                else:
                    cure = suggest(name, own, otherwise="declare it under the site's own 'ceph'")
                    faults.add(_place(entry), f"the module {part.module} has no {noun} '{name}'", cure)
    present: tuple[dict[str, Any], ...] = (cluster.pools, cluster.clients, cluster.filesystems)
    for noun, there, own in zip(_NOUNS, present, added, strict=True):
        for name in own.keys() & there.keys():
            at, other = _place(own[name]), _place(there[name])
            if at == other:
                faults.add(at, f"each use of this module declares the {noun} '{name}'", "put <module> in its name")
            else:
                cure = "rename one, or to change the module's, move yours under 'ceph' beside its 'use'"
                faults.add(at, f"the {noun} '{name}' is declared twice, here and at {other}", cure)
    pools, clients, filesystems = added
    return with_filesystems(
        replace(cluster, pools=cluster.pools | pools, clients=cluster.clients | clients), filesystems
    )


def _place(entry: Any) -> Position:
    at: Position = entry if isinstance(entry, Position) else entry.at
    return at

"""The tokens by which two clusters find each other, in the form that Ceph's `peer bootstrap` commands use.

A token holds the key of an ordinary client, which is made, taken over, rotated and removed as any other is.
"""

import base64
import json
import re

from msgspec import Struct
from msgspec.structs import replace

from moorage.ceph.given_secrets import given_settings
from moorage.ceph.mirroring.model import Mirroring, Peer
from moorage.ceph.model import Client, Cluster
from moorage.ceph.reading.names import is_name
from moorage.ceph.remote.cephx import type_of_key
from moorage.views.model import Setting

POOLS_CLIENT = "rbd-mirror-peer"
"""Ceph's own name for the client in a pool's token."""


class Token(Struct, frozen=True):
    fsid: str
    mon_host: str
    client: str
    """The client's name, without `client.`."""
    key: str
    filesystem: str = ""
    site_name: str = ""

    def __repr__(self) -> str:
        return f"Token({self.fsid})"


def parsed(text: str) -> Token | None:
    """What a token says, or None if the text is none. CephFS's command prints its token inside `{"token": …}`."""
    try:
        if text.lstrip().startswith("{"):
            text = json.loads(text)["token"]
        fields = json.loads(base64.b64decode("".join(text.split()), validate=True))
        client = fields["user"].removeprefix("client.") if "filesystem" in fields else fields["client_id"]
        more = (fields["filesystem"], fields["site_name"]) if "filesystem" in fields else ()
        values = (fields["fsid"], fields["mon_host"], client, fields["key"], *more)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    if not all(isinstance(value, str) and value and value.isprintable() for value in values):
        return None
    token = Token(*values)
    return token if is_name(token.fsid) and is_name(token.client) and type_of_key(token.key) else None


def filesystem_client(name: str) -> str:
    return f"cephfs-mirror-peer-{name}"


def client_behind(setting: str) -> str:
    """The client whose key is in the token that a setting of the cluster names, if it names one."""
    if not (match := re.fullmatch(r"mirroring\.(pools|filesystems)\.(.+)\.token", setting)):
        return ""
    return POOLS_CLIENT if match[1] == "pools" else filesystem_client(match[2])


def with_peer_clients(cluster: Cluster) -> Cluster:
    """The cluster with the clients of its tokens. One that the site declares itself takes the place of ours."""
    if not (mirroring := cluster.mirroring):
        return cluster
    clients = {}
    for pool in mirroring.pools.values():
        clients[POOLS_CLIENT] = Client(pool.at, {"mon": "profile rbd-mirror-peer", "osd": "profile rbd"}, adopt=True)
    for name, filesystem in mirroring.filesystems.items():
        caps = {
            "mds": f"allow rwps fsname={name}",
            "mon": f"allow r fsname={name}",
            "osd": f"allow rw tag cephfs data={name}",
        }
        if filesystem.receive:
            clients[filesystem_client(name)] = Client(filesystem.at, caps, adopt=True)
    return replace(cluster, clients=clients | cluster.clients)


def peer_setting(kind: str, name: str) -> str:
    return f"_peer:{kind} {name}"


def peers(mirroring: Mirroring) -> dict[tuple[str, str], Peer]:
    """The declared peers, by `pool` or `fs` and its name."""
    of_pools = {("pool", name): it.peer for name, it in mirroring.pools.items() if it.peer}
    return of_pools | {("fs", name): it.peer for name, it in mirroring.filesystems.items() if it.peer}


def settings(cluster: Cluster, mon_host: str) -> dict[str, Setting]:
    """`ceph.mirroring`, with this site's tokens, and its peers' tokens in private. `mon_host` is a link."""
    if not (mirroring := cluster.mirroring):
        return {}
    pools = {name: _token(mon_host, POOLS_CLIENT, client_id=POOLS_CLIENT) for name in mirroring.pools}
    filesystems = {}
    for name in (name for name, filesystem in mirroring.filesystems.items() if filesystem.receive):
        client = filesystem_client(name)
        filesystems[name] = _token(mon_host, client, user=f"client.{client}", filesystem=name, site_name=_FSID)
    found = {"mirroring": Setting(cluster.at, {"type": "object"}, link={"pools": pools, "filesystems": filesystems})}
    for (kind, name), peer in peers(mirroring).items():
        found |= given_settings(peer_setting(kind, name), peer.at, peer.token)
    return found


_FSID = "{{ self.fsid }}"


def _token(mon_host: str, client: str, **more: str) -> dict[str, str]:
    fields = {"fsid": _FSID, **more, "key": "{{ self.clients['" + client + "'].key }}", "mon_host": mon_host}
    members = ",".join(f'"{name}":"{link}"' for name, link in fields.items())
    return {"token": "{% filter b64encode %}{" + members + "}{% endfilter %}"}

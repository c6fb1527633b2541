"""What can be found wrong with a site's mirroring before any host is asked."""

from moorage.base.errors import Faults, Position, suggest
from moorage.ceph.given_secrets import check_kept_secret
from moorage.ceph.mirroring.model import CEPHFS_MIRROR, RBD_MIRROR
from moorage.ceph.mirroring.tokens import Token, parsed, peer_setting, peers
from moorage.ceph.services import filesystem_of
from moorage.ceph.wanted import Wanted

_SERVICES = {"pool": RBD_MIRROR, "fs": CEPHFS_MIRROR}
_SECTIONS = {"pool": "pools", "fs": "filesystems"}


def check(wanted: Wanted, faults: Faults) -> None:
    if not (mirroring := wanted.cluster.mirroring):
        return
    pools = wanted.pool_names
    for name in mirroring.pools.keys() - pools:
        cure = suggest(name, pools, otherwise="add it to 'pools'")
        faults.warn(mirroring.pools[name].at, f"pool {name} is mirrored, and is not declared", cure)
    filesystems = set(map(filesystem_of, wanted.services)) - {""}
    for name in mirroring.filesystems.keys() - filesystems:
        cure = suggest(name, filesystems, otherwise="add it to 'filesystems'")
        faults.add(mirroring.filesystems[name].at, f"the file system {name} is mirrored, and is not declared", cure)
    for (kind, name), peer in peers(mirroring).items():
        service = _SERVICES[kind]
        if service not in wanted.services:
            cure = f"add a document with service_type: {service}"
            faults.add(peer.at, f"{name} has a peer, and no {service} daemon to do the mirroring", cure)
        check_kept_secret(wanted.view, peer_setting(kind, name), peer.at, f"the peer's token of {name}", faults)
        if (text := wanted.known(peer_setting(kind, name))) is not None:
            _check_token(wanted, kind, name, parsed(text), peer.at, faults)


def _check_token(wanted: Wanted, kind: str, name: str, token: Token | None, at: Position, faults: Faults) -> None:
    cure = f"give what `moorage get ceph.mirroring.{_SECTIONS[kind]}.{name}.token --reveal` prints at the other site"
    if not token:
        faults.add(at, f"the peer of {name} is not a mirroring token", cure)
    elif bool(token.filesystem) != (kind == "fs"):
        found = "a file system" if token.filesystem else "a pool"
        faults.add(at, f"the peer of {name} is the token of {found}", cure)
    elif token.fsid == wanted.known("fsid") and token.filesystem in ("", name):
        faults.add(at, f"the peer of {name} is this site's own token", cure)

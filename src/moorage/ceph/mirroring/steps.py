"""What the planners of pools and of file systems share."""

from collections.abc import Callable
from typing import Any

from moorage.base.errors import Position
from moorage.ceph.mirroring.model import Mirroring
from moorage.ceph.mirroring.state import PeerState
from moorage.ceph.mirroring.tokens import Token, parsed, peer_setting
from moorage.ceph.planning import ciphers
from moorage.ceph.remote import mirrors as remote_mirrors
from moorage.ceph.remote.cephx import digest, type_of_key
from moorage.ceph.snapshot import CephSnapshot
from moorage.hosts.calls import Call
from moorage.hosts.shipping import source_of

_PROGRAM = "moorage.ceph.mirroring.program"


def declared(snapshot: CephSnapshot) -> Mirroring:
    return snapshot.wanted.cluster.mirroring or Mirroring()


def program() -> dict[str, str]:
    """The text of the program's modules, by name. Each imports only those before it."""
    names = (f"{_PROGRAM}.{module}" for module in ("clusters", "pools", "filesystems", "main"))
    return {name: source_of(name) for name in names}


def program_call(snapshot: CephSnapshot, action: str, at: Position | None = None) -> Callable[..., Call | None]:
    """Give the result the arguments of one of the program's functions, to get the call that runs it."""

    def bind(**arguments: Any) -> Call | None:
        change = snapshot.cluster_call(remote_mirrors.change, remote_mirrors.CHANGING_TIME + 30)
        return change(program=program(), action=action, arguments=arguments, at=str(at or ""))

    return bind


def peer_token(snapshot: CephSnapshot, kind: str, name: str) -> Token | None:
    """A peer's token, or None while it is pending."""
    return parsed(snapshot.wanted.known(peer_setting(kind, name)) or "")


def is_same_site(found: PeerState, token: Token) -> bool:
    """Whether a token is of this peer. One that was added by hand has no fsid, and is known by its key."""
    same_cluster = found.fsid == token.fsid if found.fsid else found.key_digest == digest(token.key)
    return same_cluster and found.filesystem == token.filesystem


def is_current(found: PeerState, token: Token) -> bool:
    return is_same_site(found, token) and (found.fsid, found.client, found.mon_host, found.key_digest) == (
        token.fsid,
        token.client,
        token.mon_host,
        digest(token.key),
    )


def why_unusable(snapshot: CephSnapshot, token: Token) -> str:
    """Why this cluster's daemons cannot log in with a token, or nothing if they can."""
    if not snapshot.cluster or not ciphers.why_unsupported(snapshot, key_type := type_of_key(token.key)):
        return ""
    cure = f"at the other site, declare the client {token.client} with key_type: aes and rotate its key"
    return f"the token has a key of the type {key_type}, which this cluster's Ceph is too old for; {cure}"

"""What differs between the releases of Ceph that Moorage supports. The manager's module keeps its own differences."""

from typing import NamedTuple

from moorage.ceph.remote.cephx import AES, AES256K
from moorage.ceph.versions import major, numbers


class Release(NamedTuple):
    number: int
    name: str
    filestore: bool
    pending_keys_since: str | None
    """From this version on, an entity can have a second key, which replaces the first when it is used."""
    aes256k_since: str | None
    """From this version on, a new cluster allows only keys of the type aes256k."""


RELEASES = {
    release.number: release
    for release in (
        Release(16, "pacific", filestore=True, pending_keys_since=None, aes256k_since=None),
        Release(17, "quincy", filestore=True, pending_keys_since="17.2.6", aes256k_since=None),
        Release(18, "reef", filestore=False, pending_keys_since="18", aes256k_since=None),
        Release(19, "squid", filestore=False, pending_keys_since="19", aes256k_since="19.2.6"),
        Release(20, "tentacle", filestore=False, pending_keys_since="20", aes256k_since="20.2.4"),
    )
}
SUPPORTED = f"{min(RELEASES)} to {max(RELEASES)}"
LONGEST_UPGRADE = 2
"""Ceph can skip one release, and no more."""
HANGS_WHEN_MIRRORED = "20.2.4"
"""The version whose MDS has been seen to deadlock when cephfs-mirror asks it how a file has changed."""


def numbered(text: str) -> str:
    """A version as Ceph's own tools take it, such as `tentacle` or `v20.2.4`, with numbers alone."""
    names = {release.name: str(release.number) for release in RELEASES.values()}
    return names.get(text.lower(), text.removeprefix("v"))


def release_of(version: str) -> Release | None:
    return RELEASES.get(major(version))


def lacks_filestore(version: str) -> bool:
    release = release_of(version)
    return release is not None and not release.filestore


def has_pending_keys(version: str) -> bool:
    release = release_of(version)
    return release is not None and _has_reached(version, release.pending_keys_since)


def key_type_of(version: str) -> str:
    """The type of key that a new cluster of this version wants."""
    release = release_of(version)
    return AES256K if release and _has_reached(version, release.aes256k_since) else AES


def _has_reached(version: str, since: str | None) -> bool:
    return since is not None and numbers(version) >= numbers(since)

"""What was seen of a zone's users and buckets, and what the ledger remembers of them."""

from msgspec import Struct

from moorage.ceph.s3.model import Quota


class UserState(Struct, frozen=True):
    display_name: str = ""
    email: str = ""
    max_buckets: int = 0
    quota: Quota = Quota()
    keys: dict[str, str] = {}
    """Its working secret keys, by access key."""
    handed_out: str = ""
    """The digest of the access key that Moorage last gave it, which the cluster keeps for a store that is rebuilt."""
    buckets: list[str] = []
    """The buckets that it owns. They are asked for only when it is to go."""

    def __repr__(self) -> str:
        return f"UserState({self.display_name})"


class BucketState(Struct, frozen=True):
    id: str
    owner: str
    objects: int = 0
    size: int = 0
    quota: Quota = Quota()


class ZoneState(Struct, frozen=True):
    users: dict[str, UserState] = {}
    buckets: dict[str, BucketState] = {}
    frontends: dict[str, list[str]] = {}
    """By gateway, the `rgw_frontends` with which it may be running."""
    trouble: str = ""
    """Why nothing could be seen."""


class ZoneRecord(Struct, frozen=True, omit_defaults=True):
    """What the site has declared in a zone, and so may take away."""

    zone: dict[str, str] = {}
    """The names of its realm, zone group and zone, or nothing for Ceph's default."""
    users: list[str] = []
    buckets: list[str] = []
    limited_users: list[str] = []
    limited_buckets: list[str] = []
    """These two have a quota from the site."""
    old_keys: dict[str, list[str]] = {}
    """By user, the digests of the access keys that a rotation is to end."""

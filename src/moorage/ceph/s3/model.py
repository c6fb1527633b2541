"""What a site declares about S3."""

from msgspec import Struct

from moorage.base.errors import Position

_UNITS = "BKMGTP"


class Quota(Struct, frozen=True, omit_defaults=True):
    """The most that a user or a bucket may hold. None is no limit."""

    size: int | None = None
    objects: int | None = None

    def __str__(self) -> str:
        size = [in_units(self.size)] if self.size is not None else []
        objects = [f"{self.objects} objects"] if self.objects is not None else []
        return " and ".join(size + objects) or "none"

    def lifts(self, before: "Quota") -> bool:
        """Whether it has no limit where there was one."""
        return (before.size is not None and self.size is None) or (before.objects is not None and self.objects is None)


class User(Struct, frozen=True, omit_defaults=True):
    """A declared user. A field that is empty or None is left as it is."""

    at: Position
    gateway: str = ""
    """The id of an rgw service of its zone."""
    display_name: str = ""
    email: str = ""
    max_buckets: int | None = None
    quota: Quota | None = None


class Bucket(Struct, frozen=True, omit_defaults=True):
    at: Position
    owner: str
    quota: Quota | None = None


class S3(Struct, frozen=True, omit_defaults=True):
    users: dict[str, User] = {}
    buckets: dict[str, Bucket] = {}


def in_units(size: int) -> str:
    """Bytes as a site would write them, such as 1.5G."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.4g}{_UNITS[power]}"

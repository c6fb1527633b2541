"""The zones in which the declared users and buckets are."""

from msgspec import Struct

from moorage.base.errors import Faults, listing, suggest
from moorage.ceph.s3.model import S3, Bucket, User
from moorage.ceph.services import SERVICES
from moorage.ceph.wanted import Wanted

_RGW = "rgw"
DEFAULT = "default"


class Zone(Struct, frozen=True):
    names: dict[str, str]
    """The names of its realm, zone group and zone, or nothing for Ceph's default."""
    services: list[str]
    users: dict[str, User]
    buckets: dict[str, Bucket]


def zones_of(wanted: Wanted) -> dict[str, Zone]:
    """The zones that have declared users, by name."""
    s3 = wanted.cluster.s3 or S3()
    served = _served(wanted)
    zones: dict[str, Zone] = {}
    for name, user in s3.users.items():
        if (names := _names_for(user, served)) is not None:
            services = [f"{_RGW}.{gateway}" for gateway, theirs in served.items() if theirs == names]
            zones.setdefault(names.get("rgw_zone", DEFAULT), Zone(names, services, {}, {})).users[name] = user
    for zone in zones.values():
        zone.buckets.update({name: bucket for name, bucket in s3.buckets.items() if bucket.owner in zone.users})
    return zones


def check(wanted: Wanted, faults: Faults) -> None:
    served = _served(wanted)
    addresses: dict[tuple[str, str], str] = {}
    for name, user in (wanted.cluster.s3 or S3()).users.items():
        if (names := _names_for(user, served)) is not None:
            first = addresses.setdefault((names.get("rgw_zone", DEFAULT), user.email), name)
            if user.email and first != name:
                faults.add(user.at, f"the S3 users {first} and {name} have one e-mail address", "give each its own")
        elif not served:
            faults.add(user.at, f"the S3 user {name} needs a gateway", "add a document with service_type: rgw")
        elif user.gateway:
            faults.add(user.at, f"there is no rgw service with the id {user.gateway}", suggest(user.gateway, served))
        else:
            cure = f"give it 'gateway', one of {listing(served)}"
            faults.add(user.at, f"the gateways serve several zones, and the S3 user {name} does not name one", cure)


def _served(wanted: Wanted) -> dict[str, dict[str, str]]:
    """Each gateway's zone, by its service's id."""
    return {spec.id: SERVICES[_RGW].zone(spec) for spec, _ in wanted.services.values() if spec.type == _RGW}


def _names_for(user: User, served: dict[str, dict[str, str]]) -> dict[str, str] | None:
    if user.gateway:
        return served.get(user.gateway)
    first = next(iter(served.values()), None)
    return first if all(names == first for names in served.values()) else None

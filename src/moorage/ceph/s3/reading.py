"""Reading `s3` under the `ceph:` key."""

import re

from moorage.base.errors import suggest
from moorage.base.keys import Child, Integer, Matching, Named, Section, Text
from moorage.ceph.drives.sizes import as_bytes
from moorage.ceph.reading.names import NAME_CURE, Name, is_name
from moorage.ceph.s3.model import S3, Bucket, Quota, User

_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_BUCKET = re.compile(rf"(?=.{{3,63}}\Z)(?![0-9.]*\.[0-9.]*\Z){_LABEL}(\.{_LABEL})*")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_KIB = 1024
_LARGEST = 1 << 62


class QuotaKeys(Section):
    size = Text("The most bytes, such as 100G")
    objects = Integer("The most objects", least=1, most=_LARGEST, example="1000000")


class UserKeys(Section):
    gateway = Name("The id of an rgw service of its zone, where the gateways serve several zones")
    display_name = Text("Its full name; by default its name")
    email = Matching("Its address", _EMAIL, "an e-mail address", "ops@example.org")
    max_buckets = Integer(
        "The most buckets that it may own. 0 is no limit, and -1 lets it create none",
        least=-1,
        example="100",
        most=(1 << 31) - 1,
    )
    quota = Child("The most that all its buckets may hold", QuotaKeys)


class BucketKeys(Section):
    owner = Text("One of the declared users", required=True, example="app")
    quota = Child("The most that it may hold", QuotaKeys)


class S3Keys(Section):
    users = Named("S3 users, by name", UserKeys, "the S3 user {name}")
    buckets = Named("Buckets, by name", BucketKeys, "the bucket {name}")


def read_s3(keys: S3Keys) -> S3:
    users = {}
    for name, user in keys.users:
        if is_name(name) and name != "anonymous":
            users[str(name)] = _user(user)
        else:
            cure = "choose another name" if is_name(name) else NAME_CURE
            keys.faults.add(user.at, f"an S3 user cannot be named {name!r}", cure)
    buckets = {}
    for name, bucket in keys.buckets:
        if not _BUCKET.fullmatch(name):
            cure = "use 3 to 63 lower-case letters, digits, '-' and '.', as in a host's name"
            keys.faults.add(bucket.at, f"a bucket cannot be named {name!r}", cure)
        elif bucket.owner in users:
            buckets[str(name)] = Bucket(bucket.at, bucket.owner, _quota(bucket))
            if users[bucket.owner].max_buckets == -1:
                message = (
                    f"with max_buckets: -1, {bucket.owner} cannot create the bucket {name}, which must exist already"
                )
                keys.faults.warn(bucket.at, message, "for no limit, write max_buckets: 0")
        elif bucket.complete:
            cure = suggest(bucket.owner, users, otherwise="declare it under 'users'")
            bucket.fault("owner", f"the owner of the bucket {name}, '{bucket.owner}', is not a declared user", cure)
    return S3(users, buckets)


def _user(keys: UserKeys) -> User:
    if _CONTROL.search(keys.display_name):
        keys.wrong("display_name", "one line", "Web shop")
    most = keys.max_buckets if "max_buckets" in keys else None
    # Ceph keeps an address in lower case.
    return User(keys.at, keys.gateway, keys.display_name.strip(), keys.email.lower(), most, _quota(keys))


def _quota(holder: UserKeys | BucketKeys) -> Quota | None:
    if "quota" not in holder:
        return None
    keys = holder.quota
    size = None
    if "size" in keys:
        size = as_bytes(keys.size) or 0
        # A bare number would be bytes, where gigabytes may well be meant.
        if not _KIB <= size <= _LARGEST or keys.size.strip()[-1].isdigit():
            keys.wrong("size", "a size with its unit, of at least 1K", "100G")
        # Ceph rounds it up like this.
        size = -(-size // _KIB) * _KIB
    return Quota(size, keys.objects or None)

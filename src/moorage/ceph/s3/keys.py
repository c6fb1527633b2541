"""The settings that hold S3 users' keys. Ceph makes a user's first keys, and they are learned from it."""

import base64
import hashlib
import re

from moorage.base.values import Secret
from moorage.ceph.given_secrets import own
from moorage.ceph.model import COMPONENT, Cluster
from moorage.engine.protocol import RotationRequest
from moorage.views.model import SITE, Output, Setting
from moorage.views.stored import output_kind

_PARTS = ("access_key", "secret_key")


def keys_setting(user: str) -> str:
    return f"_s3:{user}"


def seed_setting(user: str) -> str:
    """The setting that holds a random seed from `moorage rotate` until the user has its new keys."""
    return f"_rotation:s3:{user}"


def settings(cluster: Cluster) -> dict[str, Setting]:
    if not cluster.s3:
        return {}
    users = cluster.s3.users
    linked = {name: {part: "{{ " + f"{own(keys_setting(name))}.{part}" + " }}" for part in _PARTS} for name in users}
    found = {"s3": Setting(cluster.at, {"type": "object"}, link={"users": linked})}
    for name, user in users.items():
        found[keys_setting(name)] = Setting(user.at, secret=True, output=Output(f"the S3 user {name}"))
        found[seed_setting(name)] = Setting(user.at, secret=True, output=Output("`moorage rotate`"))
    return found


def rotatable(cluster: Cluster) -> list[str]:
    return [f"s3.users.{name}.secret_key" for name in (cluster.s3.users if cluster.s3 else ())]


def rotation(cluster: Cluster, setting: str, seed: str) -> RotationRequest | None:
    """The request for new keys, if the setting is one of a user's two."""
    match = re.fullmatch(r"s3\.users\.(.+)\.(access|secret)_key", setting)
    if not match or not cluster.s3 or match[1] not in cluster.s3.users:
        return None
    kind = output_kind(f"{COMPONENT}.{seed_setting(match[1])}", generated=False)
    notice = f"The next `moorage apply` gives the S3 user {match[1]} a new access key and secret key."
    return RotationRequest(notice, {kind: {SITE: Secret(seed)}})


def derived_keys(seed: str) -> dict[str, str]:
    """The same keys each time for one secret seed, in the lengths and letters of Ceph's own."""
    access, secret = (base64.b32encode(hashlib.sha512(f"{part} {seed}".encode()).digest()).decode() for part in _PARTS)
    return {"access_key": access[:20], "secret_key": secret[:40]}

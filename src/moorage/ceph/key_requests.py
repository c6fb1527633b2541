"""What `moorage rotate ceph.…` stores. The next run does the work."""

import re

import msgspec

from moorage.base.errors import refusal, suggest
from moorage.base.values import Secret
from moorage.ceph.model import COMPONENT, Cluster
from moorage.ceph.orders import WHOLE, Rotation
from moorage.ceph.templates import ADMIN, rotation_setting
from moorage.engine.protocol import RotationRequest
from moorage.views.model import SITE
from moorage.views.stored import output_kind

_ADMIN_KEY = "admin_key"
_DAEMON_KEYS = "daemon_keys"


def request(cluster: Cluster, setting: str, seed: str) -> RotationRequest:
    if setting == _DAEMON_KEYS:
        order = Rotation(WHOLE)
        notice = "The next `moorage apply` gives each daemon a new key, and restarts them in turn."
        return RotationRequest(notice, owns={order.key: msgspec.to_builtins(order)})
    name = ADMIN if setting == _ADMIN_KEY else _client(cluster, setting)
    kind = output_kind(f"{COMPONENT}.{rotation_setting(name)}", generated=False)
    return RotationRequest(f"The next `moorage apply` gives client.{name} a new key.", {kind: {SITE: Secret(seed)}})


def _client(cluster: Cluster, setting: str) -> str:
    match = re.fullmatch(r"clients\.(.+)\.key", setting)
    if not match or match[1] not in cluster.clients:
        known = [_ADMIN_KEY, _DAEMON_KEYS, *(f"clients.{name}.key" for name in cluster.clients)]
        key = f"{COMPONENT}.{setting}"
        raise refusal(f"{key} cannot be rotated", suggest(key, [f"{COMPONENT}.{name}" for name in known]))
    if cluster.clients[match[1]].key is not None:
        at = cluster.clients[match[1]].at
        raise refusal(f"the site gives the key of client {match[1]}", "change that, or take 'key' out first", at)
    return match[1]

"""What `moorage rotate ceph.…` stores. The next run does the work."""

import re
from collections.abc import Mapping

import msgspec

from moorage.base.errors import refusal, suggest
from moorage.base.values import Secret
from moorage.ceph import chap
from moorage.ceph.mirroring import tokens
from moorage.ceph.model import COMPONENT, Cluster, Spec
from moorage.ceph.orders import WHOLE, Rotation
from moorage.ceph.s3 import keys as s3_keys
from moorage.ceph.templates import ADMIN, rotation_setting
from moorage.engine.protocol import RotationRequest
from moorage.views.model import SITE
from moorage.views.stored import output_kind

_ADMIN_KEY = "admin_key"
_DAEMON_KEYS = "daemon_keys"


def request(cluster: Cluster, specs: Mapping[str, Spec], setting: str, seed: str) -> RotationRequest:
    if of_gateway := s3_keys.rotation(cluster, setting, seed) or chap.rotation(specs, setting, seed):
        return of_gateway
    if setting == _DAEMON_KEYS:
        order = Rotation(WHOLE)
        notice = "The next `moorage apply` gives each daemon a new key, and restarts them in turn."
        return RotationRequest(notice, owns={order.key: msgspec.to_builtins(order)})
    name = ADMIN if setting == _ADMIN_KEY else _client(cluster, specs, setting)
    kind = output_kind(f"{COMPONENT}.{rotation_setting(name)}", generated=False)
    return RotationRequest(f"The next `moorage apply` gives client.{name} a new key.", {kind: {SITE: Secret(seed)}})


def _client(cluster: Cluster, specs: Mapping[str, Spec], setting: str) -> str:
    match = re.fullmatch(r"clients\.(.+)\.key", setting)
    if not match or match[1] not in cluster.clients:
        known = [_ADMIN_KEY, _DAEMON_KEYS, *(f"clients.{name}.key" for name in cluster.clients)]
        known += [*s3_keys.rotatable(cluster), *(account.key for account in chap.all_accounts(specs))]
        key = f"{COMPONENT}.{setting}"
        if client := tokens.client_behind(setting):
            raise refusal(f"{key} follows from a client's key", f"rotate {COMPONENT}.clients.{client}.key")
        if match and match[1] == ADMIN:
            raise refusal(f"{key} cannot be rotated", f"the administrator's is {COMPONENT}.{_ADMIN_KEY}")
        raise refusal(f"{key} cannot be rotated", suggest(key, [f"{COMPONENT}.{name}" for name in known]))
    if cluster.clients[match[1]].key is not None:
        at = cluster.clients[match[1]].at
        raise refusal(f"the site gives the key of client {match[1]}", "change that, or take 'key' out first", at)
    return match[1]

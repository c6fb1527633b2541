"""What a host and its cluster can tell a controller that has lost its store."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from moorage.ceph.remote.auth import ADMIN, MONITORS
from moorage.ceph.remote.backend import SETTINGS
from moorage.ceph.remote.cephx import digest, keys_in
from moorage.ceph.remote.layout import ADMIN_KEYRING, CLUSTER_MARK, CONF, folder_of
from moorage.ceph.remote.services import accounts_of, deployed
from moorage.ceph.remote.session import Refused, Session
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.system import Failure


def _text(path: str) -> str:
    return (read_file(path) or b"").decode(errors="replace")


def identify(context: Context) -> dict[str, Any] | None:
    """The cluster that the site has put this host in, if any, and the keys that could open it."""
    if not (mark := context.marks.get(CLUSTER_MARK)):
        return None
    return {
        "fsid": mark["fsid"],
        "conf": _text(CONF),
        "admin_key": keys_in(_text(ADMIN_KEYRING)).get(ADMIN, ""),
        "mon_key": keys_in(_text(f"{folder_of('mon', context.host)}/keyring")).get(MONITORS, ""),
        "accounts": {it["service"]: accounts for it in deployed(context).values() if (accounts := accounts_of(it))},
    }


def ask(context: Context, access: dict[str, Any]) -> dict[str, Any]:
    """The clients' keys, and where the daemons are. It needs the administrator's key, or the monitors' own."""
    with Session(access, 20) as session:
        keyring = session.send("auth export").decode(errors="replace")
        keys = keys_in(keyring)
        return {
            "keys": {entity: key for entity, key in keys.items() if entity.startswith("client.")},
            "digests": {entity: digest(key) for entity, key in keys.items()},
            "pending_keys": keys_in(keyring, pending=True),
            "mon_key": keys_in(session.send("auth get", entity=MONITORS).decode(errors="replace"))[MONITORS],
            "mons": {mon["name"]: _address(mon["addr"]) for mon in session.read("mon dump")["mons"]},
            "addresses": _addresses(session),
            "token": _managers_token(session),
        }


def _address(text: str) -> str:
    """The first IP address in one of Ceph's, such as `[v2:192.0.2.1:6800/7,v1:…]`."""
    found = re.search(r"(\d+\.\d+\.\d+\.\d+):|\[([0-9a-fA-F:]+)\]", text)
    return (found[1] or found[2]) if found else ""


def _addresses(session: Session) -> dict[str, str]:
    """The address of each daemon that has told the monitors of one."""
    found = {}
    for kind in ("osd", "mgr", "mds"):
        with suppress(Failure):
            for it in session.read(f"{kind} metadata"):
                text = it.get("front_addr") or it.get("addr") or ""
                found[f"{kind}.{it.get('name', it.get('id'))}"] = _address(text) or text
    return found


def _managers_token(session: Session) -> str:
    with suppress(Refused):
        return str(json.loads(session.send("config-key get", key=SETTINGS))["token"])
    return ""

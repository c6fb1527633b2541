"""Choosing Moorage's manager module as the backend of `ceph orch`, and withdrawing it."""

from __future__ import annotations

import errno
import hashlib
import json
from typing import Any

from moorage.ceph.remote.session import Refused, Session
from moorage.hosts.remote.context import Context

NAME = "moorage"
OPTION = "mgr/orchestrator/orchestrator"
# The module's own store. Unlike an option, it is not shown to whoever may only read the cluster.
SETTINGS = f"mgr/{NAME}/server"


def digest(settings: dict[str, str]) -> str:
    return hashlib.sha256(_encoded(settings).encode()).hexdigest()


def _encoded(settings: dict[str, str]) -> str:
    return json.dumps(settings, sort_keys=True)


def seen(session: Session, mgrmap: dict[str, Any], options: dict[str, str]) -> dict[str, Any]:
    try:
        stored = hashlib.sha256(session.send("config-key get", key=SETTINGS)).hexdigest()
    except Refused as refused:
        if refused.number != errno.ENOENT:
            raise
        stored = ""
    active = [dict(mgrmap, name=mgrmap["active_name"])] if mgrmap["active_name"] else []
    managers = [*mgrmap["standbys"], *active]
    found = {it["name"]: next((m for m in it["available_modules"] if m["name"] == NAME), None) for it in managers}
    return {
        "selected": options.get(f"mgr {OPTION}", ""),
        "enabled": NAME in mgrmap["modules"],
        "serving": NAME in mgrmap["services"],
        "digest": stored,
        "lacking": sorted(name for name, module in found.items() if not module),
        "broken": {name: module["error_string"] for name, module in found.items() if module and not module["can_run"]},
    }


def select(context: Context, access: dict[str, Any], settings: dict[str, str]) -> bool:
    """Make the module the backend. Its settings are written first, as they mark the rest as ours."""
    with Session(access) as session:
        session.send("config-key set", _encoded(settings), key=SETTINGS)
        # `orch set backend` drops, without a word, any name that Ceph does not know.
        session.send("config set", who="mgr", name=OPTION, value=NAME, force=True)
        session.send("mgr module enable", module=NAME)
    return True


def withdraw(context: Context, access: dict[str, Any], selected: bool) -> bool:
    with Session(access) as session:
        if selected:
            session.send("config rm", who="mgr", name=OPTION)
        session.send("mgr module disable", module=NAME)
        session.send("config-key rm", key=SETTINGS)
    return True

"""Seeing, enabling and disabling the manager's modules."""

from __future__ import annotations

from typing import Any

from moorage.ceph.remote.session import Session
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, polling

_RESTART_SECONDS = 300


def seen(mgrmap: dict[str, Any]) -> dict[str, Any]:
    managers = [*mgrmap["standbys"], *([mgrmap] if mgrmap["active_name"] else [])]
    modules = [module for manager in managers for module in manager["available_modules"]]
    names = [module["name"] for module in modules]
    always_on = (name for names in mgrmap["always_on_modules"].values() for name in names)
    return {
        "enabled": sorted({*mgrmap["modules"], *always_on}),
        "offered": sorted({name for name in names if names.count(name) == len(managers)}),
        "broken": {module["name"]: module["error_string"] for module in modules if not module["can_run"]},
        "counters_optional": any("exclude_perf_counters" in (it.get("module_options") or ()) for it in modules),
    }


def switch(context: Context, access: dict[str, Any], verb: str, names: list[str]) -> bool:
    """Enable or disable modules, and wait for the managers, which restart."""
    with Session(access) as session:
        before = session.read("mgr dump")
        due = [name for name in names if (name in before["modules"]) != (verb == "enable")]
        # A manager finds a package that was installed under it only at this restart.
        forced = {"force": "--force"} if verb == "enable" else {}
        for name in due:
            session.send(f"mgr module {verb}", "", module=name, **forced)
        if due:
            _await_restart(session, before["active_gid"], f"{verb} {', '.join(due)}")
    return bool(due)


def _await_restart(session: Session, former: int, doing: str) -> None:
    for _ in polling(_RESTART_SECONDS, 0.5):
        mgrmap = session.read("mgr dump")
        if mgrmap["available"] and mgrmap["active_gid"] != former:
            return
    raise Failure(f"no manager was back {_RESTART_SECONDS} s after it was told to {doing}; see the managers' logs")

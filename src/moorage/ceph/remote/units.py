"""Ceph's own systemd units."""

from __future__ import annotations

import glob
import json
import os
import socket
import time
from typing import Any

from moorage.ceph.remote.package_names import COMMON, DAEMONS, native_name
from moorage.hosts.remote.packages import find_manager
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure, polling

_WATCH = 10
_JUST_STARTED = 8
_SLOWEST_BOOT = 900
_PROPERTIES = "Id,ActiveState,SubState,UnitFileState,ActiveEnterTimestampMonotonic,InvocationID"


def unit_of(kind: str, name: object) -> str:
    return f"ceph-{kind}@{name}.service"


def states(units: list[str]) -> dict[str, dict[str, Any]]:
    """The state of each unit. `crashed` means that it ended badly, whether or not systemd will try again."""
    if not units:
        return {}
    blocks = _shown(units)
    unpacked = _unpacked() if any(block["ActiveState"] == "active" for block in blocks) else {}
    return {
        block["Id"]: {
            "running": block["ActiveState"] == "active",
            "stopped": block["ActiveState"] in ("inactive", "failed"),
            "crashed": block["ActiveState"] == "failed" or block["SubState"] == "auto-restart",
            "enabled": block.get("UnitFileState") == ("enabled-runtime" if _by_ceph_volume(block["Id"]) else "enabled"),
            "booting": block["ActiveState"] == "active" and _booting(block),
            "just_started": block["ActiveState"] == "active" and _age(block) < _JUST_STARTED,
            "stale": block["ActiveState"] == "active" and _stale(block, unpacked),
            "invocation": block.get("InvocationID", ""),
        }
        for block in blocks
    }


def _shown(units: list[str]) -> list[dict[str, str]]:
    shown = run(["systemctl", "show", f"--property={_PROPERTIES}", "--", *units]).stdout
    return [dict(line.partition("=")[::2] for line in block.splitlines()) for block in shown.strip().split("\n\n")]


def runs_since_before(unit: str, paths: list[str]) -> bool:
    """Whether one of the files was written after the unit started. A time in the future does not count."""
    (block,) = _shown([unit])
    now = time.time()
    return block["ActiveState"] == "active" and any(now - _age(block) < os.path.getmtime(it) <= now for it in paths)


def _by_ceph_volume(unit: str) -> list[str]:
    """systemctl's flag for an OSD that ceph-volume starts at each boot, and that must not start before that."""
    number = unit[len("ceph-osd@") : -len(".service")] if unit.startswith("ceph-osd@") else ""
    return (
        ["--runtime"] if number and glob.glob(f"/etc/systemd/system/*.wants/ceph-volume@*-{number}-*-*-*-*-*") else []
    )


def _age(unit: dict[str, str]) -> float:
    return time.monotonic() - int(unit["ActiveEnterTimestampMonotonic"]) / 1e6


def _unpacked() -> dict[str, float]:
    """When the packages of Ceph's daemons were unpacked, by Debian's names."""
    manager = find_manager()
    if not manager:
        return {}
    names = {native_name(manager.name, name): name for name in (COMMON, *DAEMONS)}
    return {names[name]: moment for name, moment in manager.unpacked_at(list(names)).items()}


def _stale(unit: dict[str, str], unpacked: dict[str, float]) -> bool:
    """Whether the daemon started before its package was unpacked."""
    packages = [COMMON, *(name for name in DAEMONS if f"{name}@" in unit["Id"])]
    return any(unpacked.get(name, 0) > time.time() - _age(unit) for name in packages)


def runs_since(unit: str, moment: float) -> bool:
    """Whether it is running, and was started before that."""
    (block,) = _shown([unit])
    return block["ActiveState"] == "active" and time.time() - _age(block) < moment


def _booting(unit: dict[str, str]) -> bool:
    """Whether an OSD says that it is still booting. After a quick reboot the cluster's map still has it up."""
    kind, _, number = unit["Id"][: -len(".service")].partition("@")
    if kind != "ceph-osd" or _age(unit) > _SLOWEST_BOOT:
        return False
    try:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(2)
            channel.connect(f"/run/ceph/ceph-osd.{number}.asok")
            channel.sendall(b'{"prefix": "status", "format": "json"}\0')
            with channel.makefile("rb") as answer:
                return bool(json.loads(answer.read(int.from_bytes(answer.read(4), "big")))["state"] != "active")
    except (OSError, ValueError, KeyError):
        return True


def start_unit(unit: str, again: bool = False) -> bool:
    """Have a daemon run, now and after every boot. One that runs is not disturbed, unless it is to start `again`."""
    before = states([unit])[unit]
    if before["running"] and before["enabled"] and not again:
        return False
    # Ceph's units allow only a few starts in half an hour.
    run(["systemctl", "reset-failed", "--", unit], check=False)
    targets = ["ceph.target", *([unit.partition("@")[0] + ".target"] if "@" in unit else [])]
    # The next command has systemd read its units again, which is slow.
    run(["systemctl", "enable", "--no-reload", "--", *targets])
    if "@" in unit:
        # `enable` fails for an instance whose template has an alias, as Debian 14's gateway has.
        run(["systemctl", "add-wants", *_by_ceph_volume(unit), "--", targets[-1], unit])
    else:
        run(["systemctl", "enable", "--", unit])
    verb = "restart" if before["crashed"] or again else "start"
    failed = run(["systemctl", verb, "--", unit], timeout=400, check=False).status
    # One that has crashed before is watched, so that the reason is reported if it does so again.
    if failed or any(not states([unit])[unit]["running"] for _ in polling(_WATCH if before["crashed"] else 0)):
        journal = run(["journalctl", "--no-pager", "--output=cat", "--lines=20", f"--unit={unit}"], check=False)
        raise Failure(f"{unit} does not stay up; see its journal, and /var/log/ceph", journal.output)
    return True


def stop(units: list[str]) -> bool:
    live = [unit for unit, state in states(units).items() if state["enabled"] or not state["stopped"]]
    if live:
        run(["systemctl", "disable", "--now", "--", *live], timeout=240)
        run(["systemctl", "reset-failed", "--", *live], check=False)
    for unit in filter(_by_ceph_volume, live):
        run(["systemctl", "disable", "--runtime", "--", unit])
    return bool(live)

"""A host's present boot, and ending it."""

from __future__ import annotations

import os
import time
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure, has_systemd

_ORDERED = "/run/moorage-reboot"
"""It is written before the order to reboot, and goes with the boot."""
_LONGEST_DELAY = 180
"""How long programs may put a shutdown off. An older order has been cancelled."""


def boot_id() -> str:
    """The kernel makes a new one at each boot. It is empty on a system that has none."""
    return (read_file("/proc/sys/kernel/random/boot_id") or b"").decode().strip()


def look(context: Context) -> dict[str, Any]:
    if os.geteuid():
        return {"id": boot_id(), "obstacle": "only root can reboot it; set 'sudo: true' on the host"}
    if not has_systemd() or not boot_id():
        return {"id": boot_id(), "obstacle": "systemd does not run it; reboot it yourself"}
    state = run(["systemctl", "is-system-running"], check=False).stdout.strip()
    failed = run(["systemctl", "list-units", "--state=failed", "--plain", "--no-legend", "--full"], check=False).stdout
    return {
        "id": boot_id(),
        "finished": state in ("running", "degraded"),
        "stopping": state == "stopping",
        "ordered": os.path.exists(_ORDERED) and time.time() - os.path.getmtime(_ORDERED) < _LONGEST_DELAY,
        "failed_units": sorted(line.split()[0] for line in failed.splitlines() if line.strip()),
    }


def reboot(context: Context, boot: str, controller: str) -> bool:
    """End the boot with this id, so that an order which is repeated or late does nothing.

    `controller` is the id of the boot in which Moorage runs.
    """
    if boot_id() == controller:
        raise Failure("Moorage runs on this machine; reboot it yourself")
    if boot_id() != boot:
        return False
    replace_file(_ORDERED, b"")
    ran = run(["systemctl", "reboot"], check=False)
    # The shutdown may kill systemctl itself.
    if ran.status > 0:
        discard(_ORDERED)
        raise Failure("`systemctl reboot` failed", ran.output)
    return True

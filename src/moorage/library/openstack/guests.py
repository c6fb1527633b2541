#!/usr/bin/python3 -I
"""`OPTIONS VERB`: asks nova about the compute host with that file of options, and moves its guests to other hosts."""

import configparser
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from keystoneauth1 import adapter, exceptions, session
from keystoneauth1.identity import v3

_REASON = "Moorage is moving its guests"
_LOGIN = ("auth_url", "username", "password", "project_name", "user_domain_id", "project_domain_id")
_LIVE = ("ACTIVE", "PAUSED")
_NOT_ON_A_HOST = ("SHELVED_OFFLOADED", "DELETED")
_ENDED = ("completed", "confirmed", "reverted", "done", "error", "failed", "cancelled")
_SETTLING = 300
_MOVING = 1800

Json = dict[str, Any]


def _wait_for(condition: Callable[[], object], seconds: int, what: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up after {seconds} s of waiting for {what}.")
        time.sleep(1)


class Host:
    def __init__(self, path: str) -> None:
        options = configparser.ConfigParser(strict=False, interpolation=None)
        options.read(path)
        login: Json = {name: options["service_user"][name] for name in _LOGIN}
        ca = str(Path(path).with_suffix(".ca.crt"))
        logged_in = session.Session(v3.Password(**login), verify=ca, timeout=120)
        self._nova = adapter.Adapter(logged_in, "compute", default_microversion="2.87", connect_retries=5)
        self._name = options["DEFAULT"]["host"]

    def await_known(self) -> None:
        """Nova lists a hypervisor once it is in a cell, and only then gives it guests."""

        def is_known() -> bool:
            listed = self._nova.get("/os-hypervisors/detail").json()["hypervisors"]
            service = self._service() or {}
            # Its first report comes once it listens on the queue.
            reports = service.get("state") == "up" and bool(service["updated_at"])
            return reports and any(it["service"]["host"] == self._name for it in listed)

        _wait_for(is_known, _SETTLING, f"nova to list {self._name}; see `journalctl -u nova-compute`")

    def drain(self) -> None:
        if (service := self._service()) and service["status"] == "enabled":
            self._nova.put(f"/os-services/{service['id']}", json={"status": "disabled", "disabled_reason": _REASON})
        while guests := self._guests():
            self._move(guests[0]["id"])
        _wait_for(self._is_at_rest, _MOVING, f"the migrations of {self._name} to end")

    def resume(self) -> None:
        """A host that an operator has disabled stays so."""
        if (service := self._service()) and service["disabled_reason"] == _REASON:
            self._nova.put(f"/os-services/{service['id']}", json={"status": "enabled"})

    def leave(self) -> None:
        subprocess.run(["systemctl", "disable", "--now", "nova-compute.service"], check=True, timeout=_SETTLING)
        if service := self._service():
            self._nova.delete(f"/os-services/{service['id']}")
        Path("/var/lib/nova/compute_id").unlink(missing_ok=True)

    def foresee_renewal(self, key: str) -> None:
        for guest in _started_before(Path(key)):
            print(f"move the guest {guest}, which has Ceph's old key")

    def renew(self, key: str) -> None:
        """QEMU takes Ceph's key when it starts, as it does on the host to which a guest moves."""
        for guest in _started_before(Path(key)):
            self._move(guest)

    def _service(self) -> Json | None:
        asked = {"host": self._name, "binary": "nova-compute"}
        return next(iter(self._nova.get("/os-services", params=asked).json()["services"]), None)

    def _guests(self) -> list[Json]:
        listed = self._nova.get("/servers/detail", params={"host": self._name, "all_tenants": "true"}).json()["servers"]
        return [it for it in listed if it["status"] not in _NOT_ON_A_HOST]

    def _is_at_rest(self) -> bool:
        """A guest is shown on its new host while the old one is still clearing up after it."""
        migrations = self._nova.get("/os-migrations", params={"host": self._name}).json()["migrations"]
        return all(it["status"] in _ENDED for it in migrations)

    def _settled(self, guest: str, seconds: int) -> Json:
        """The guest, once nova is doing nothing to it. One that has been deleted is on no host."""
        seen: Json = {}

        def is_idle() -> bool:
            reply = self._nova.get(f"/servers/{guest}", raise_exc=False)
            seen.clear()
            seen.update(reply.json()["server"] if reply.ok else {})
            return reply.status_code == 404 or (reply.ok and not seen["OS-EXT-STS:task_state"])

        _wait_for(is_idle, seconds, f"nova to finish with the guest {guest}")
        return seen

    def _is_here(self, guest: Json) -> bool:
        return guest.get("OS-EXT-SRV-ATTR:host") == self._name

    def _move(self, guest: str) -> None:
        if not self._is_here(before := self._settled(guest, _SETTLING)):
            return
        named = f"The guest {before['name']} ({guest})"
        if before["status"] not in (*_LIVE, "SHUTOFF"):
            sys.exit(f"{named} is {before['status']}, and cannot move. Mend or delete it, and run this again.")
        live = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
        self._act(guest, live if before["status"] in _LIVE else {"migrate": None})
        after = self._settled(guest, _MOVING)
        if self._is_here(after):
            sys.exit(
                f"{named} could not move from {self._name}. Another compute host must be up and have room for it; "
                f"`openstack server event list {guest}` has the cause."
            )
        if after.get("status") == "VERIFY_RESIZE":
            self._act(guest, {"confirmResize": None})
            _wait_for(lambda: self._settled(guest, _SETTLING).get("status") != "VERIFY_RESIZE", _SETTLING, named)

    def _act(self, guest: str, action: Json) -> None:
        self._nova.post(f"/servers/{guest}/action", json=action)


def _started_before(file: Path) -> list[str]:
    """The ids of the running guests that are older than a file."""
    written = file.stat().st_mtime
    old = [pid for pid in Path("/run/libvirt/qemu").glob("instance-*.pid") if pid.stat().st_mtime < written]
    return [uuid for pid in old for uuid in re.findall(r"<uuid>(.+)</uuid>", pid.with_suffix(".xml").read_text())[:1]]


if __name__ == "__main__":
    try:
        getattr(Host(sys.argv[1]), sys.argv[2])(*sys.argv[3:])
    except exceptions.ClientException as error:
        sys.exit(f"The cloud's API has refused or failed: {error}")

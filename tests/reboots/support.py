"""Hosts that can be rebooted, as a fake at the wire. No call about a boot ever reaches a real helper."""

import itertools
import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from moorage.base.host import Host
from moorage.hosts import fleet
from moorage.hosts.connection import Connection, Lost, command_for
from moorage.hosts.remote.system import Failure
from moorage.reboots import kind
from moorage.reboots.report import RebootProgress
from moorage.site import reboot_driver, rebooting
from tests.ceph.simulation import ADDRESSES, STARTING, Crash, Simulation
from tests.ceph.support import STOPPED
from tests.support import Sandbox

OSDS = {"service_type": "osd", "placement": {"host_pattern": "*"}, "data_devices": {"all": True}}
DOWN_FOR = 5


class RebootingWorld(Simulation):
    """`rounds` has the hosts that were down together, each time that one more went down."""

    def __init__(self, patch):
        self._boots = itertools.count()
        self.boots = {name: f"boot-{next(self._boots)}" for name in ADDRESSES}
        self.back_at = {}
        self.booted_at = {}
        self.rebooted = []
        self.rounds = []
        self.dead = set()
        """The hosts that stay down."""
        self.failed_units = {name: [] for name in ADDRESSES}
        self.needs = {}
        self.newer = {}
        """By host, the packages that an upgrade installs."""
        self.kept = {}
        self.at_shutdown = self.at_boot = lambda name: None
        self.calls_left = 0
        """The controller dies once it has made this many more calls."""
        super().__init__(patch)
        self.pace = 1
        clock = SimpleNamespace(monotonic=lambda: self.now, time=lambda: 1e9 + self.now, sleep=self._sleep)
        for module in (reboot_driver, rebooting, kind):
            patch.setattr(module, "time", clock)
        simulated = fleet.Connection
        patch.setattr(fleet, "Connection", lambda *args: _Wire(self, simulated(*args), *args[1:]))

    def _sleep(self, seconds):
        self.now += seconds
        for name in [name for name, moment in self.back_at.items() if moment <= self.now and name not in self.dead]:
            del self.back_at[name]
            host = self.hosts[name]
            host.up = True
            host.set_units(lambda unit: STARTING if unit.enabled else STOPPED)
            self.boots[name] = f"boot-{next(self._boots)}"
            self.booted_at[name] = self.now
            self.needs.pop(name, None)
            self.at_boot(name)
        self.tick(1)

    def perform(self, name, request):
        value = super().perform(name, request)
        self.calls_left -= 1
        if not self.calls_left:
            self.crashed = True
            raise Crash
        return value

    def boot_look(self, name):
        finished = self.now > self.booted_at.get(name, -1)
        return {"id": self.boots[name], "finished": finished, "failed_units": self.failed_units[name]}

    def boot_reboot(self, name, boot, controller):
        if boot != self.boots[name]:
            return False
        if any(osd.unit.running for osd in self.hosts[name].osds.values()):
            self.promise(name in self.noout, f"{name} went down without noout")
        self.hosts[name].up = False
        self.heard.discard(name)
        self.back_at[name] = self.now + DOWN_FOR
        self.rebooted.append(name)
        self.rounds.append(sorted(self.back_at))
        self.at_shutdown(name)
        return True

    def need_why_needed(self, name):
        return self.needs.get(name, "")

    def patching_preview(self, name, names, sources):
        return {"installs": self.newer.get(name, {}), "kept": []}

    def patching_upgrade(self, name, names, sources):
        self.kept[name] = [*names, *sources]
        installs = self.newer.pop(name, {})
        if "broken" in installs:
            raise Failure("apt cannot upgrade the host's packages")
        if "linux" in installs:
            self.needs[name] = "a kernel was installed since it booted"
        return installs


class _Wire:
    """The calls of tasks go to a real helper on this machine, and all others to the fake."""

    contended = False

    def __init__(self, world, simulated, names, *rest):
        self._world = world
        self._name = names[1]
        self._simulated = simulated
        self._real = None
        self._open = lambda: Connection(command_for(Host("", local=True), Path(), 30), names, *rest)

    def send(self, requests, claim):
        for request in requests:
            if not request.call.function.startswith("moorage.tasks."):
                yield from self._simulated.send([request], claim)
            elif self._world.hosts[self._name].up:
                self._real = self._real or self._open()
                yield from self._real.send([request], claim)
            else:
                raise Lost("it is off")

    def close(self):
        if self._real:
            self._real.close()

    def reap(self, timeout):
        if self._real:
            self._real.reap(timeout)


class Rebootable(Sandbox):
    """A site on the four fake hosts."""

    def __init__(self, path, patch):
        super().__init__(path)
        self.world = RebootingWorld(patch)
        hosts = {name: {"address": at, "labels": [f"rack{int(name[1]) % 2}"]} for name, at in ADDRESSES.items()}
        self.declare(hosts={"hosts": hosts})

    def declare(self, **documents):
        for name, document in documents.items():
            self.write(json.dumps(document), f"{name}.yaml")

    def with_ceph(self, **documents):
        self.declare(**{"ceph": {"ceph": {"pools": {"data": {"application": "rbd"}}}}, "osds": OSDS} | documents)
        self.converge(parallel=1)
        return self

    def killed_after(self, calls, **options):
        """Whether the reboot was still running by then."""
        self.world.calls_left = calls
        try:
            with suppress(Crash):
                self.reboot(parallel=1, **options)
            return self.world.crashed
        finally:
            self.world.calls_left = 0
            self.world.crashed = False


class When(RebootProgress):
    """Does something once a host has come to a stage."""

    def __init__(self, host, stage, action):
        self._moment = host, stage
        self._action = action

    def changed(self, host):
        if (host.host, host.stage) == self._moment:
            self._moment = None
            self._action()


def stages(report):
    return {it.host: it.stage for it in report.hosts}


def batches(report):
    numbers = sorted({it.batch for it in report.hosts} - {None})
    return [[it.host for it in report.hosts if it.batch == number] for number in numbers]


def crash():
    raise Crash

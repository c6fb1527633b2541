"""What operators and bad luck can do to the simulated cluster, as a state machine for Hypothesis."""

import json
import random
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from moorage import InputError
from moorage.orchestrator.local import SiteOrchestrator
from tests.ceph.simulation import ADDRESSES, ENDED, FOREIGN, STARTING, Crash, Simulation
from tests.ceph.support import STOPPED
from tests.support import Sandbox

HOST = st.sampled_from(list(ADDRESSES))
SOME = st.lists(HOST, min_size=1, unique=True).map(sorted)
PATH = st.sampled_from(["/dev/sdb", "/dev/sdc", "/dev/sdd"])
PICK = st.integers(0, 11)
PLACEMENT = st.one_of(
    SOME.map(lambda hosts: {"hosts": hosts}),
    st.integers(1, 4).map(lambda count: {"count": count}),
    st.sampled_from([{"hosts": ["h9"]}, {"count": 0}, {"label": "none"}, {"hosts": ["h2:192.0.2.99", "h1"]}]),
)
DEVICES = st.one_of(
    st.sampled_from([{"all": True}, {"size": "5G:", "limit": 1}, {"size": "big"}, {"paths": ["../sdb"]}]),
    st.lists(PATH, min_size=1, unique=True).map(lambda paths: {"paths": paths}),
)
FAULT = st.tuples(st.sampled_from(["cut", "boot", "kill_monitor", "use_disks", "plug", "pull", "hurry"]), HOST)
CRASH = st.sampled_from([("crash", ""), ("crash_midway", "")])
MISHAP = st.none() | st.tuples(st.integers(1, 6), FAULT | CRASH)
EVERYWHERE = {"service_type": "osd", "service_id": "one", "placement": {"host_pattern": "*"}}
EVERYWHERE |= {"data_devices": {"all": True}}
POOL = {"data": {"application": "rbd"}}


class Operations(RuleBasedStateMachine):
    """Each operation is followed by an `apply`, which a mishap may strike between its plan and one of its steps."""

    def __init__(self):
        super().__init__()
        self._patch, self._folder = pytest.MonkeyPatch(), Path(tempfile.mkdtemp())
        self.world, self.box = Simulation(self._patch), Sandbox(self._folder / "site")
        self.resting, self.drained, self.stopped = set(), set(), set()
        hosts = {name: {"address": address} for name, address in ADDRESSES.items()}
        self.declare(hosts={"hosts": hosts}, ceph={"ceph": {"pools": POOL}}, one=EVERYWHERE, mon=None)

    def declare(self, **documents):
        """What is refused is taken back, as an operator would."""
        files = {self.box.path / f"{name}.yaml": document for name, document in documents.items()}
        before = {path: path.read_text() if path.exists() else "" for path in files}
        for path, document in files.items():
            path.write_text(json.dumps(document) if document else "")
        try:
            self.box.commit()
        except InputError:
            for path, text in before.items():
                path.write_text(text)

    def apply(self, mishap=None, timeout=1, **options):
        world = self.world
        world.countdown, (fault, host) = mishap or (0, ("", ""))
        world.mishap = lambda: getattr(self, fault)(host)
        try:
            with suppress(Crash):
                return self.box.apply(parallel=1, timeout=timeout, **options)
        finally:
            world.mishap, world.crashed, world.midway = None, False, False

    def ask(self, operation, *arguments, **keywords):
        """Whether the orchestrator took the request."""
        with self.box.open() as site:
            orchestrator = SiteOrchestrator(site, parallel=1)
            write = getattr(orchestrator, operation)(*arguments, **keywords)
            orchestrator.wait([write])
        return write.is_persistent

    def cut(self, host):
        self.world.hosts[host].up = False

    def boot(self, name):
        """The disks come back under other letters."""
        host = self.world.hosts[name]
        if name != self.world.given_up:
            host.up, host.disks = True, dict(reversed(host.disks.items()))
            host.set_units(lambda unit: STARTING if unit.enabled else STOPPED)
            self._fail_diskless(host)
            self.world.heard.discard(name)

    def kill_monitor(self, name):
        if self.world.hosts[name].runs("mon"):
            self.world.hosts[name].daemons["mon"] = ENDED

    def use_disks(self, name):
        disks = self.world.hosts[name].disks
        disks.update({identity: f"{FOREIGN} {self.world.serial()}" for identity, holds in disks.items() if not holds})

    def plug(self, name):
        host = self.world.hosts[name]
        host.disks = {self.world.serial(): ""} | host.disks

    def pull(self, name):
        host = self.world.hosts[name]
        host.disks = dict(list(host.disks.items())[1:])
        self._fail_diskless(host)

    def _fail_diskless(self, host):
        lost = (osd for osd in host.osds.values() if osd.unit and osd.unit.running)
        host.osds |= {osd.uuid: replace(osd, unit=ENDED) for osd in lost if osd.uuid not in host.disks.values()}

    def hurry(self, _):
        self.world.tick(1)

    def crash(self, _):
        self.world.crashed = True

    def crash_midway(self, _):
        self.world.midway = True

    @initialize(
        seed=st.integers(0, 1000),
        mishap=st.none() | st.tuples(st.integers(1, 24), FAULT | CRASH),
    )
    def begin(self, seed=0, mishap=None):
        self.world.chance = random.Random(seed)
        self.apply(mishap, timeout=5)
        self.world.tick(0 if mishap else 1)

    @rule(fault=FAULT, mishap=MISHAP)
    def suffer(self, fault, mishap=None):
        getattr(self, fault[0])(fault[1])
        self.apply(mishap)

    @rule(kind=st.sampled_from(["mon", "mon", "mgr"]), placement=st.none() | PLACEMENT, mishap=MISHAP)
    def place(self, kind, placement, mishap=None):
        self.declare(**{kind: placement and {"service_type": kind, "placement": placement}})
        try:
            self.apply(mishap, allow_destroy=["shrink/mon"])
        except InputError:
            self.apply(mishap)

    @rule(steps=st.lists(st.tuples(SOME, st.integers(1, 12), st.booleans()), min_size=2, max_size=4))
    def dither(self, steps):
        """The monitors are placed anew again and again, and no run gets to its end in peace."""
        for hosts, countdown, crashing in steps:
            self.place("mon", {"hosts": hosts}, (countdown, ("crash" if crashing else "hurry", "")))

    @rule(name=st.sampled_from(["one", "two"]), hosts=SOME, devices=st.none() | DEVICES, mishap=MISHAP)
    def specify_osds(self, name, hosts, devices, mishap=None):
        spec = {"service_type": "osd", "service_id": name, "placement": {"hosts": hosts}, "data_devices": devices}
        self.declare(**{name: devices and spec})
        self.apply(mishap)

    @rule(pools=st.sampled_from([{}, POOL, {"data": {"size": 0}}]), grant=st.booleans(), mishap=MISHAP)
    def declare_pools(self, pools, grant, mishap=None):
        self.declare(ceph={"ceph": {"pools": pools}})
        if grant:
            self._grant_the_pool()
        self.apply(mishap, allow_destroy=grant)

    def _grant_the_pool(self):
        if "data" in self.world.pools and "data" not in self.box.read("ceph.yaml"):
            self.world.granted.add(("delete pool", self.world.pools["data"].id))

    @rule()
    def forget_the_files(self):
        kept = {path.stem: json.loads(path.read_text() or "null") for path in self.box.path.glob("*.yaml")}
        self.declare(**dict.fromkeys(kept.keys() - {"hosts"}))
        self.apply()
        self.declare(**kept)

    @precondition(lambda self: self.world.osds)
    @rule(pick=PICK, replacing=st.booleans(), zap=st.booleans(), mishap=MISHAP)
    def remove_osd(self, pick, replacing, zap, mishap=None):
        uuid = sorted(self.world.osds)[pick % len(self.world.osds)]
        if self.ask("remove_osds", [self.world.osds[uuid].id], replace=replacing, zap=zap):
            self.world.granted |= {("remove", uuid), *[("wipe", uuid)] * zap}
        self.apply(mishap)

    @precondition(lambda self: self.world.destroyed)
    @rule(plugging=st.booleans(), mishap=MISHAP)
    def give_up_an_id(self, plugging, mishap=None):
        """One that waits for a new disk, which may come at the same moment."""
        number, host = min(self.world.destroyed.items())
        self.ask("remove_osds", [number])
        if plugging:
            self.plug(host)
        self.apply(mishap)

    @rule(mishap=MISHAP)
    def stop_removals(self, mishap=None):
        for uuid, osd in list(self.world.osds.items()):
            if ("remove", uuid) in self.world.granted and self.ask("stop_remove_osds", [osd.id]):
                self.world.granted -= {("remove", uuid), ("wipe", uuid)}
        self.apply(mishap)

    @rule(name=HOST, path=PATH, mishap=MISHAP)
    def zap(self, name, path, mishap=None):
        host = self.world.hosts[name]
        if self.ask("zap_device", name, path):
            self.world.granted.add(("wipe", host.disks[host.paths()[path]]))
        self.apply(mishap)

    @rule(
        action=st.sampled_from(["stop", "restart", "start"]),
        picks=st.lists(PICK, min_size=1, max_size=2),
        mishap=MISHAP,
    )
    def control(self, action, picks, mishap=None):
        daemons = [f"mon.{name}" for name in self.world.monmap] * 2 + [
            f"osd.{it.id}" for it in self.world.osds.values()
        ]
        for daemon in (daemons[pick % len(daemons)] for pick in picks if daemons):
            if self.ask("daemon_action", action, daemon) and action == "stop":
                self.stopped.add(daemon)
        self.apply(mishap)

    @rule(name=HOST, mishap=MISHAP)
    def rest_or_wake(self, name, mishap=None):
        if self.ask(f"{'exit' if name in self.resting else 'enter'}_host_maintenance", name):
            self.resting ^= {name}
        self.apply(mishap)

    @rule(name=HOST, mishap=MISHAP)
    def drain(self, name, mishap=None):
        if self.ask("drain_host", name):
            self.drained.add(name)
            self.world.granted |= {("remove", uuid) for uuid in self.world.hosts[name].osds}
        self.apply(mishap)

    @precondition(lambda self: not self.world.given_up)
    @rule(name=HOST, mishap=MISHAP)
    def give_up(self, name, mishap=None):
        self.cut(name)
        if self.ask("remove_host", name, force=True, offline=True):
            self.world.given_up = name
            self._may_lose(uuid for uuid, osd in self.world.osds.items() if osd.host == name)
        self.apply(mishap)

    def _may_lose(self, uuids):
        self.world.granted |= {(what, uuid) for uuid in uuids for what in ("remove", "lose the data of")}

    @invariant()
    def every_promise_is_kept(self):
        assert not self.world.violations, self.world.violations

    def teardown(self):
        try:
            if not self.world.violations:
                self.converge_once_the_faults_stop()
        finally:
            self._patch.undo()
            shutil.rmtree(self._folder)

    def converge_once_the_faults_stop(self):
        world, world.pace = self.world, 0.6
        hosts = {name: host for name, host in world.hosts.items() if name != self.world.given_up}
        for name in hosts:
            self.boot(name)
            self.plug(name)
        self._withdraw_wrong_specs()
        # One request can hold another up, as an OSD without a disk does the end of its host's maintenance.
        for _ in range(2):
            self._end_standing_orders(hosts)
        self._grant_the_pool()
        result = self.apply(timeout=20, allow_destroy=True)
        self.every_promise_is_kept()
        left = [step for step in result["steps"] if step["state"] != "changed"]
        assert (left, result["waiting"]) == ([], []), world.log[-8:]
        assert self.box.plan(parallel=1)["steps"] == []
        monitors = {name for name, host in hosts.items() if "mon" in host.daemons}
        assert world.quorum() == set(world.monmap) == monitors
        assert sorted(world.monmap.values()) == sorted(self.box.get("ceph.mon_hosts"))
        made = {uuid: True for host in hosts.values() for uuid, osd in host.osds.items() if osd.made}
        assert {uuid: osd.up and osd.taken_in and osd.weight > 0 for uuid, osd in world.mapped().items()} == made

    def _withdraw_wrong_specs(self):
        self.declare(one=EVERYWHERE, two=None)
        if "192.0.2.99" in self.box.read("mon.yaml"):
            self.declare(mon={"service_type": "mon", "placement": {"count": 3}})
        # Giving up a host has overridden the placements that named it.
        for operation, service in (("remove_service", "osd.two"), ("reset", "osd.one")) if self.world.given_up else ():
            self.ask(operation, service)

    def _end_standing_orders(self, hosts):
        on_disks = {holds for host in hosts.values() for holds in host.disks.values()}
        diskless = {uuid: osd.id for uuid, osd in self.world.osds.items() if uuid not in on_disks}
        if diskless and self.ask("remove_osds", list(diskless.values()), force=True):
            self._may_lose(diskless)
        self.resting = {name for name in sorted(self.resting) if not self.ask("exit_host_maintenance", name)}
        self.stopped = {name for name in sorted(self.stopped) if not self.ask("daemon_action", "start", name)}
        self.drained = {name for name in sorted(self.drained) if not self.ask("stop_drain_host", name)}
        self.apply(timeout=5)

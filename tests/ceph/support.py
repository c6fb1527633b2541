"""Sites read by the real loader, and planned against observations that a test writes."""

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.base.memory import uncollected
from moorage.ceph.drives.disk import Disk
from moorage.ceph.kind import Ceph
from moorage.ceph.observing import snapshot_of
from moorage.ceph.remote.host import fingerprint
from moorage.ceph.state import (
    ClientState,
    ClusterState,
    Deployed,
    HostOsd,
    HostState,
    MappedOsd,
    Node,
    PoolState,
    Rule,
    Unit,
)
from moorage.ceph.wanted import RECLAIM, wanted_of
from moorage.engine.commit import Edit, prepare
from moorage.engine.kind import Kind
from moorage.engine.planning import contexts_for
from moorage.engine.protocol import Observation, PlanContext, Presence, Selection
from moorage.loader.implied import read_implied
from moorage.loader.loading import load
from moorage.machines.kind import Machines
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.outside import Outside
from moorage.views.stored import Views

ADDRESSES = {"h1": "192.0.2.1", "h2": "192.0.2.2", "h3": "192.0.2.3"}
HOSTS = "hosts:\n" + "".join(f"  {name}: {{address: {at}, labels: [ceph]}}\n" for name, at in ADDRESSES.items())
OSDS = "service_type: osd\nservice_id: all\nplacement: {label: ceph}\ndata_devices: {all: true}\n"
RUNNING = Unit(running=True, stopped=False, enabled=True)
STOPPED = Unit()


def write(folder, **files):
    """An empty text takes a file away."""
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
        if not text:
            (folder / f"{name}.yaml").unlink()


def blank(letter, **changes):
    return replace(Disk(f"/dev/sd{letter}", f"serial:{letter}", 10 << 30), **changes)


def pool(number=1, **changes):
    return replace(PoolState(number, 3, 2, 0, 8, 8, applications=["rbd"]), **changes)


class Releases(Kind):
    """A fake of the machines, which asks for the hosts that a test says are leaving."""

    name = "machines"
    disruptions = Machines.disruptions

    def observe(self, context, observation):
        return []

    def plan(self, context, observation):
        return []


class World:
    """`hosts` and `cluster` are what probes answer. A host that is not in `hosts` is unreachable."""

    def __init__(self, folder, **files):
        self.folder, self.revision, self.ledger = folder, Revision(), {}
        self.hosts = {name: HostState(addresses=[at], disks=[blank("b")]) for name, at in ADDRESSES.items()}
        self.cluster, self.selection, self.probes = None, Selection(), []
        self.reachable, self.failed, self.presence = {}, (), Presence()
        self.done = {}
        self.declare(**{"hosts": HOSTS, "ceph": "ceph: {}", "osds": OSDS} | files)

    def declare(self, **files):
        write(self.folder, **files)
        self._commit(load(self.folder).edit)

    def _commit(self, edit):
        outcome = prepare(self.revision, edit, lambda _: [Ceph()], Outside(), Faults(), read_implied=read_implied)
        self.revision = outcome.revision

    @property
    def wanted(self):
        return wanted_of(Views.of(self.revision))

    def change(self, host, **changes):
        self.hosts[host] = replace(self.hosts[host], **changes)

    def see(self, **changes):
        self.cluster = replace(self.cluster, **changes)

    @uncollected()
    def component_plan(self):
        """One turn of the loop: look, plan, and keep what the plan says to keep."""
        views, observation = Views.of(self.revision), Observation()
        self.reachable |= views.hosts.whole()
        self.probes = []
        while (probes := Ceph().observe(context := self._context(views, observation), observation)) != self.probes:
            self.probes = probes
            answers = {probe.key: self._answer(probe) for probe in probes if probe.host in self.hosts}
            observation = Observation(answers, {probe.key: "lost" for probe in probes if probe.key not in answers})
        self.last_snapshot = lambda: snapshot_of(self.wanted, context, observation)
        component_plan, *self.further = Ceph().plan(context, observation) + Ceph().release(context, observation)
        if component_plan.outputs:
            self._commit(Edit(outputs=component_plan.outputs))
            return self.component_plan()
        self.ledger = {
            name: entry for name, entry in (self.ledger | component_plan.owns).items() if entry is not REMOVED
        }
        return component_plan

    def _context(self, views, observation):
        held = {host: ["ceph"] for host in Ceph.held_hosts(self.ledger)}
        base = PlanContext(views, {}, self.reachable, self.selection, self.done, failed=self.failed, held=held)
        kinds = [Ceph(), Releases()]
        observations = {kind.name: observation for kind in kinds}
        contexts = contexts_for(kinds, replace(base, presence=self.presence), {"ceph": self.ledger}, observations)
        self.context = contexts["ceph"]
        return self.context

    def _answer(self, probe):
        answer = self.hosts[probe.host]
        if probe.call.function.endswith("cluster:look"):
            answer = {"cluster": self.cluster} if self.cluster else {"silence": "no quorum"}
        return msgspec.json.decode(msgspec.json.encode(answer))

    def steps(self):
        return {(step.host, step.name): step for step in self.component_plan().steps}

    def prepared(self):
        """With every host's files as the plan would write them."""
        for (host, name), step in self.steps().items():
            if name == "files":
                files = {
                    path: fingerprint(text.encode(), mode) for path, (text, mode) in step.call.args["files"].items()
                }
                self.change(host, member=True, files=files, written=sorted(files))
        return self

    def deployed(self):
        """With the keys, options and daemons of the stateless services as the plan would make them."""
        daemons = self.last_snapshot().daemons
        options = {key: [value] for daemon in daemons for key, value in daemon.options.items()}
        self.see(
            keys=self.cluster.keys | {daemon.entity: "key" for daemon in daemons},
            caps=self.cluster.caps | {daemon.entity: daemon.service.caps(daemon.spec) for daemon in daemons},
            options=self.cluster.options | options,
            stateless=[daemon.name for daemon in daemons],
        )
        for (host, name), step in self.steps().items():
            if step.call and step.call.function.endswith("services:deploy"):
                mark = msgspec.convert(step.call.args["daemon"] | {"unit": {}}, Deployed)
                self.change(host, services=self.hosts[host].services | {name: replace(mark, unit=RUNNING)})
        return self

    def running(self):
        """With a healthy cluster of one OSD on each host, which has the declared clients and no pool."""
        self.prepared()
        wanted, nodes = self.wanted, {"default": Node("root")}
        for number, name in enumerate(ADDRESSES):
            daemons = {kind: RUNNING for kind, on in (("mon", wanted.mons), ("mgr", wanted.mgrs)) if name in on}
            osd = HostOsd(f"uuid{number}", "serial:b", "osd.all", id=number, made=True, unit=RUNNING)
            self.change(name, daemons=daemons, osds=[osd], disks=[blank("b", osd=osd.uuid, unusable="it holds an OSD")])
            nodes |= {name: Node("host", "default"), f"osd.{number}": Node("osd", name, "hdd")}
        keys = {name: it["key"] for name, it in wanted.known("clients").items()}
        self.cluster = ClusterState(
            health="HEALTH_OK",
            mons={name: ADDRESSES[name] for name in wanted.mons},
            quorum=wanted.mons,
            active_mgr=wanted.mgrs[0],
            standby_mgrs=wanted.mgrs[1:],
            osds={f"uuid{number}": MappedOsd(number, True) for number in range(3)},
            options={f"mon {RECLAIM}": ["false"]},
            clients={name: ClientState(keys[name], it.caps) for name, it in wanted.cluster.clients.items()},
            bootstrap_keys={"osd": "key-for-osds", "mgr": "key-for-managers"},
            nodes=nodes,
            rules={0: Rule()},
        )
        self.component_plan()
        return self

"""A simulated cluster with placement groups, whose OSDs are all restarted by the real planner.

It answers `ok-to-stop` as Ceph does: by whether each group would keep `min_size` copies that are up to date.
"""

import random
from collections import Counter

from msgspec.structs import replace

from moorage.ceph.state import HostOsd, HostState, MappedOsd, Node, Rule
from moorage.orchestrator.writes import daemons
from tests.ceph.support import HOSTS, RUNNING, blank, pool
from tests.orchestrator.support import VERSION, Cluster

YOUNG = replace(RUNNING, just_started=True)


class ManyOsds(Cluster):
    """`pools` are pairs of size and min_size. Their copies are in different buckets of `level`."""

    def __init__(self, folder, hosts, each, pools=((3, 2),), level="host", racks=1):
        self.chance, self.turns, self.restarts, self.below = random.Random(0), 0, Counter(), set()
        self.recovering, self.idle = set(), 0
        super().__init__(folder)
        self._grow(folder, [f"h{number + 1}" for number in range(hosts)], each, racks)
        self.see(pools={f"p{n}": pool(n, size=size, min_size=least) for n, (size, least) in enumerate(pools)})
        self.see(rules={0: Rule(level=level)})
        self._place(pools, level)

    def _grow(self, folder, names, each, racks):
        self.declare(hosts=HOSTS + "".join(f"  {name}: {{labels: [ceph]}}\n" for name in names[3:]))
        nodes, mapped = {"default": Node("root")}, {}
        for index, name in enumerate(names):
            numbers = range(index * each, (index + 1) * each)
            osds = [HostOsd(f"uuid{n}", f"serial:{n}", "osd.all", id=n, made=True, unit=RUNNING) for n in numbers]
            disks = [blank(osd.id, osd=osd.uuid, unusable="it holds an OSD") for osd in osds]
            self.hosts[name] = replace(self.hosts.get(name, HostState(version=VERSION)), osds=osds, disks=disks)
            nodes |= {f"r{index % racks}": Node("rack", "default"), name: Node("host", f"r{index % racks}")}
            nodes |= {osd.name: Node("osd", name) for osd in osds}
            mapped |= {osd.uuid: MappedOsd(osd.id, True, host=name) for osd in osds}
        self.see(osds=mapped, nodes=nodes)
        self.prepared()

    def _place(self, pools, level):
        domains = {}
        for osd in self.cluster.osds.values():
            bucket = {"osd": osd.id, "host": osd.host, "rack": self.cluster.nodes[osd.host].parent}[level]
            domains.setdefault(bucket, []).append(osd.id)
        self.groups_of, buckets = {osd.id: [] for osd in self.cluster.osds.values()}, list(domains.values())
        for size, least in pools:
            for _ in range(30 * len(self.groups_of) // size):
                members = frozenset(map(self.chance.choice, self.chance.sample(buckets, size)))
                for number in members:
                    self.groups_of[number].append((members, least))

    def starved(self, stopped):
        away = stopped | self.recovering
        return {
            members for number in stopped for members, least in self.groups_of[number] if len(members - away) < least
        }

    def _answer(self, probe):
        if not probe.call.function.endswith("cluster:look"):
            return self.hosts[probe.host]
        asked = {question: set(map(int, question.split()[1:])) for question in probe.call.args["questions"]}
        answers = {question: "unsafe" if self.starved(numbers) else "" for question, numbers in asked.items()}
        pgs = {"active+recovering+degraded" if self.recovering else "active+clean": 8 * len(self.cluster.pools)}
        return {"cluster": replace(self.cluster, answers=answers, pgs=pgs)}

    def restart_all(self):
        self.write(daemons.act, "restart", "osd", "all", None, False)
        while any(key.startswith("restart ") for key in self.ledger):
            steps = [step for step in self.component_plan().steps if not step.waits and not step.blocked]
            if steps and not any(step.id in self.done for step in steps):
                self._restart(steps)
            else:
                self._let_time_pass()

    def _restart(self, steps):
        numbers = {int(step.name.removeprefix("osd.")) for step in steps}
        self.turns, self.idle = self.turns + 1, 0
        self.restarts.update(numbers)
        self.below |= self.starved(numbers)
        self.recovering |= numbers
        self.done |= {step.id: step.call for step in steps}
        self._set_units(numbers, YOUNG)
        self.component_plan()

    def _let_time_pass(self):
        """OSDs are up again some time before they have caught up."""
        just_started = {osd.id for host in self.hosts.values() for osd in host.osds if osd.unit.just_started}
        self.idle += 1
        assert self.idle < 10, "it is stuck"
        self._set_units(just_started, RUNNING)
        if not just_started and (self.chance.random() < 0.7 or self.idle > 4):
            self.recovering = set()

    def _set_units(self, numbers, unit):
        for name in {self.cluster.osds[f"uuid{number}"].host for number in numbers}:
            self.change(name, osds=[replace(it, unit=unit) if it.id in numbers else it for it in self.hosts[name].osds])

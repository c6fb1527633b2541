"""A simulated Ceph cluster behind a real `moorage serve`. Only the connections to its hosts are made up.

    python -m tests.lab.console.simulation WORLD.json ARGUMENTS OF MOORAGE…

It makes, stops, starts, removes and upgrades daemons, and erases disks. Any other step fails, by name. The world is
a file, in which a test reads what has happened, and makes hosts, disks and steps fail.
"""

import fcntl
import itertools
import sys
import time
import uuid as uuids
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from moorage.ceph.remote.host import fingerprint
from moorage.ceph.state import ClusterState, HostOsd, HostState, MappedOsd, Node
from moorage.ceph.versions import upstream
from moorage.cli.main import main
from moorage.hosts import fleet
from moorage.hosts.calls import Reply
from moorage.hosts.connection import Connection, Lost
from tests.ceph.support import RUNNING, STOPPED

BUILDS = {"18.2.7": "18.2.7+ds-1", "16.2.15": "16.2.15+ds-0"}
RELEASES = {"18.2.7": "reef", "16.2.15": "pacific"}


class Simulated(msgspec.Struct):
    hosts: dict[str, HostState]
    cluster: ClusterState
    unreachable: set[str] = set()
    """The hosts that SSH cannot reach. Their daemons go on running."""
    dead: set[str] = set()
    failing: dict[str, str] = {}
    """By the name of a method of `Wire`, what it prints as it fails."""
    holding: set[int] = set()
    """The OSDs whose data has not moved away."""
    needed: set[int] = set()
    """The OSDs that cannot be stopped without making data unavailable."""

    def change(self, host, **changes):
        self.hosts[host] = replace(self.hosts[host], **changes)

    def see(self, **changes):
        self.cluster = replace(self.cluster, **changes)

    def osd(self, name):
        """The OSD as Ceph's map has it now, if it does."""
        return next((osd for osd in self.mapped().values() if name == f"osd.{osd.id}"), None)

    def disk(self, host, path):
        return next(disk for disk in self.hosts[host].disks if disk.path == path)

    def fill(self, host, identity, **content):
        disks = self.hosts[host].disks
        self.change(host, disks=[replace(disk, **content) if disk.identity == identity else disk for disk in disks])

    def running(self):
        """By daemon, the version that it runs."""
        return {
            daemon: "16.2.15" if unit.stale else upstream(host.version)
            for name, host in self.hosts.items()
            for daemon, unit in host.units(name).items()
            if unit.running and name not in self.dead
        }

    def mapped(self):
        running = self.running()
        return {uuid: replace(osd, up=f"osd.{osd.id}" in running) for uuid, osd in self.cluster.osds.items()}

    def set_units(self, host, change, daemons=None):
        """Change the units of some of a host's daemons, by default all."""
        state = self.hosts[host]
        chosen = state.units(host) if daemons is None else daemons
        self.change(
            host,
            daemons={kind: change(it) if f"{kind}.{host}" in chosen else it for kind, it in state.daemons.items()},
            osds=[replace(osd, unit=change(osd.unit)) if osd.name in chosen else osd for osd in state.osds],
        )


class WorldFile:
    """The world, as the test and its servers share it."""

    def __init__(self, path):
        self.path = Path(path)
        self._text, self._world = b"", None

    def __fspath__(self):
        return str(self.path)

    @contextmanager
    def open(self, writing=True):
        with self.path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The first line is a stamp, which spares decoding a large world for every call.
            if (stamp := file.readline()) != self._text:
                self._text, self._world = stamp, msgspec.json.decode(file.read(), type=Simulated)
            yield self._world
            if writing:
                file.seek(0)
                file.truncate()
                file.write(self.packed(self._world))

    def read(self):
        with self.open(writing=False) as world:
            return world

    @staticmethod
    def packed(world):
        return f"{uuids.uuid4()}\n".encode() + msgspec.json.encode(world)


class Wire:
    """Takes the place of the connection to one host."""

    contended = False
    file: WorldFile

    def __init__(self, name):
        self.name = name

    def send(self, requests, claim):
        failed = set()
        for request in requests:
            if request.lane and request.lane in failed:
                yield Reply("skipped")
                continue
            with self.file.open(request.writes) as self.world:
                reply = self._reply(request.call)
            if reply.state == "failed":
                failed.add(request.lane)
            yield reply

    def _reply(self, call):
        _check_reachable(self.world, self.name)
        function = call.function.rpartition(".")[2].replace(":", "_")
        if function in self.world.failing:
            if function == "osds_make":
                self._begin_osd(**call.args)
            return Reply("failed", error="it exited with 1", output=self.world.failing[function])
        if not hasattr(self, function):
            return Reply("failed", error=f"the simulation cannot do {function}")
        arguments = msgspec.json.decode(msgspec.json.encode(call.args))
        return Reply("done", msgspec.json.decode(msgspec.json.encode(getattr(self, function)(**arguments))))

    def close(self):
        pass

    def reap(self, timeout):
        pass

    @property
    def host(self):
        return self.world.hosts[self.name]

    # Looks

    def health_check(self):
        return {"time": time.time()}

    def spare_keep(self, **_):
        return True

    def facts_gather(self):
        return {}

    def host_look(self, paths, disks, zapped, **_):
        return self.host_disks(paths) if disks or zapped or self.host.osds else replace(self.host, disks=[])

    def host_disks(self, paths):
        disks = [replace(disk, content=f"[{disk.unusable}]") for disk in self.host.disks]
        return replace(self.host, disks=disks, links={disk.path: disk.path for disk in disks if disk.path in paths})

    def zap_content_if_idle(self, identity):
        disk = next(disk for disk in self.host.disks if disk.identity == identity)
        return "" if disk.mounted else f"[{disk.unusable}]"

    def versions_offers(self):
        changes = {version: {"upgraded": [], "removed": []} for version in BUILDS}
        offers = {"offers": dict.fromkeys(BUILDS, ""), "builds": BUILDS, "changes": changes}
        return {"installed": self.host.version, "trouble": ""} | offers

    def cluster_look(self, questions, unseen=(), **_):
        world, cluster = self.world, self.world.cluster
        running, osds = world.running(), world.mapped()
        quorum = [name for name in cluster.mons if f"mon.{name}" in running]
        if 2 * len(quorum) <= len(cluster.mons):
            return {"silence": "no quorum"}
        managers = [name.removeprefix("mgr.") for name in running if name.startswith("mgr.")]
        versions = {}
        for daemon, version in running.items():
            versions.setdefault(daemon.partition(".")[0], set()).add(f"{version} {RELEASES[version]}")
        down = sum(osd.taken_in and not osd.up for osd in osds.values())
        checks = cluster.checks | ({"OSD_DOWN": f"{down} osds down"} if down else {})
        marks = (osd for name in unseen for osd in world.hosts[name].osds)
        state = replace(
            cluster,
            health="HEALTH_WARN" if checks else "HEALTH_OK",
            checks=checks,
            osds=osds,
            quorum=quorum,
            active_mgr="".join(managers[:1]),
            standby_mgrs=managers[1:],
            versions={kind: sorted(each) for kind, each in versions.items()},
            answers={question: self._objection(*question.split()) for question in questions},
            osd_pgs={osd.id: 37 * (osd.id in world.holding) for osd in osds.values()},
            affinities={osd.uuid: osd.spec.partition(".")[2] for osd in marks},
            time=time.time(),
        )
        return {"cluster": state}

    def _objection(self, verb, *numbers):
        asked = set(map(int, numbers))
        if verb == "safe-to-destroy":
            return "it still holds 37 placement groups" if asked & self.world.holding else ""
        return "12 placement groups would become inactive" if asked & self.world.needed else ""

    # The cluster

    def cluster_send(self, commands, **_):
        for command in commands:
            self._command(**command)
        return True

    def _command(self, prefix, **given):
        world, cluster = self.world, self.world.cluster
        match prefix:
            case "osd crush reweight":
                self._map(given["name"], weight=given["weight"])
            case "osd out" | "osd in":
                self._map(given["ids"][0], taken_in=prefix == "osd in")
            case "osd set-group":
                world.see(noout=[*cluster.noout, *given["who"]])
            case "osd unset-group":
                world.see(noout=[name for name in cluster.noout if name not in given["who"]])
            case "osd set":
                world.see(flags=[*cluster.flags, given["key"]])
            case "osd unset":
                world.see(flags=[flag for flag in cluster.flags if flag != given["key"]])
            case "osd require-osd-release":
                world.see(osd_release=given["release"])
            case "osd purge-actual":
                cluster.destroyed.pop(given["id"])
            case "osd crush rm":
                del cluster.nodes[given["name"]]
            case _:
                raise AssertionError(f"the simulation has no command '{prefix}'")

    def _map(self, name, **changes):
        mapped = self.world.cluster.osds
        mapped |= {uuid: replace(osd, **changes) for uuid, osd in mapped.items() if name == f"osd.{osd.id}"}

    def changes_retire_osd(self, number, uuid, replace, force, **_):
        cluster = self.world.cluster
        assert force or number not in self.world.holding, f"osd.{number} was destroyed with its data"
        host = cluster.osds.pop(uuid).host
        self.world.holding.discard(number)
        if replace:
            cluster.destroyed[number] = host
        else:
            cluster.nodes.pop(f"osd.{number}", None)
        return True

    # The host

    def host_configure(self, files, **_):
        written = {path: fingerprint(text.encode(), mode) for path, (text, mode) in files.items()}
        self.world.change(self.name, member=True, files=written, written=sorted(written))
        return True

    def host_leave(self, **_):
        self.world.change(self.name, member=False, files={}, written=[])
        return True

    def host_control(self, verb, daemons, **_):
        self.world.set_units(self.name, lambda unit: STOPPED if verb == "stop" else RUNNING, daemons)
        return True

    changes_control_monitor = host_control

    def daemons_start(self, kind, **_):
        return self.host_control("start", [f"{kind}.{self.name}"])

    def osds_start(self, uuid, **_):
        return self.host_control("start", [osd.name for osd in self.host.osds if osd.uuid == uuid])

    def _begin_osd(self, identity, attributes, osds, **_):
        """As on a real host, an OSD has its mark and its id before its disk is written to."""
        if self.host.marked_on(identity):
            return
        cluster = self.world.cluster
        used = {*(osd.id for osd in cluster.osds.values()), *cluster.destroyed}
        number = osds[0]["claim"]
        if number is None:
            number = next(number for number in itertools.count() if number not in used)
        uuid = str(uuids.uuid4())
        cluster.destroyed.pop(number, None)
        cluster.osds[uuid] = MappedOsd(number, True, host=self.name)
        cluster.nodes[f"osd.{number}"] = Node("osd", self.name, "hdd")
        self.world.change(self.name, osds=[*self.host.osds, HostOsd(uuid, identity, attributes["spec"], id=number)])

    def osds_make(self, identity, **given):
        assert not next(disk for disk in self.host.disks if disk.identity == identity).unusable, identity
        self._begin_osd(identity, **given)
        (begun,) = self.host.marked_on(identity)
        osds = [replace(osd, made=True, unit=RUNNING) if osd is begun else osd for osd in self.host.osds]
        self.world.change(self.name, osds=osds)
        self.world.fill(self.name, identity, osd=begun.uuid, unusable=f"it holds the OSD {begun.uuid}")
        return True

    def osds_remove(self, uuid, identity, **_):
        assert uuid not in self.world.cluster.osds, f"{uuid} was taken off its host while in the cluster"
        self.world.change(self.name, osds=[osd for osd in self.host.osds if osd.uuid != uuid])
        return self.zap_zap(identity)

    def zap_zap(self, identity, **_):
        self.world.fill(self.name, identity, osd="", group=None, unusable="")
        return True

    def versions_upgrade(self, version, **_):
        self.world.change(self.name, version=BUILDS[version])
        self.world.set_units(self.name, lambda unit: replace(unit, stale=unit.running))
        return True


def _check_reachable(world, name):
    if name not in world.hosts or name in world.unreachable | world.dead:
        raise Lost("No route to host (simulated)")


def connect(words, names, patience, stopping):
    """A local host is real. No other is ever dialled."""
    if words[0] != "ssh":
        return Connection(words, names, patience, stopping)
    _check_reachable(Wire.file.read(), names[1])
    return Wire(names[1])


if __name__ == "__main__":
    Wire.file = WorldFile(sys.argv.pop(1))
    fleet.Connection = connect
    main()

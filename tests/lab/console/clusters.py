"""A cluster that a test of the console can harm and question: the simulation, or real Ceph on the lab's hosts."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from moorage.ceph.drives.disk import Disk
from moorage.ceph.remote.session import decoded
from moorage.ceph.state import Unit
from tests.lab.console.simulation import Wire
from tests.lab.console.sites import TB


class Osd(NamedTuple):
    host: str
    up: bool
    taken_in: bool


class Said(NamedTuple):
    """What Ceph says of itself."""

    health: str
    checks: set[str]
    monitors: set[str]
    quorum: set[str]
    osds: dict[str, Osd]
    destroyed: set[str]
    noout: set[str]
    groups: dict[str, int]
    versions: set[str]


class Cluster(ABC):
    """All harm is done to `host`, which has one OSD, and a `spare` disk that no drive group can take."""

    host: str
    spare: str
    drive_group: str

    @abstractmethod
    def says(self) -> Said: ...

    @abstractmethod
    def fail(self, step: str) -> str:
        """Make `stop`, `start`, `make`, `erase` or `install` fail. Gives words that it will print."""

    @abstractmethod
    def mend(self): ...

    @abstractmethod
    def cut(self): ...

    @abstractmethod
    def boot(self): ...

    @abstractmethod
    def hold_data(self): ...

    @abstractmethod
    def let_data_move(self): ...

    @abstractmethod
    def disk(self) -> str:
        """The path of the OSD's disk."""

    @abstractmethod
    def pull(self, path: str):
        """Take the OSD's disk away, which ends the OSD."""

    @abstractmethod
    def plug(self) -> str: ...

    @abstractmethod
    def write_on(self, path: str): ...

    @abstractmethod
    def is_blank(self, path: str) -> bool: ...

    def osd(self):
        (name,) = (name for name, osd in self.says().osds.items() if osd.host == self.host)
        return name


_CALLS = {
    "stop": "host_control",
    "start": "osds_start",
    "make": "osds_make",
    "erase": "zap_zap",
    "install": "versions_upgrade",
}


class SimulatedCluster(Cluster):
    host, spare, drive_group = "h4", "/dev/sdz", "osd.bulk"

    def __init__(self, world):
        self._world = world
        self.let_data_move()

    def says(self):
        wire = Wire(self.host)
        wire.world = self._world.read()
        state = wire.cluster_look([])["cluster"]
        return Said(
            health=state.health,
            checks=set(state.checks),
            monitors=set(state.mons),
            quorum=set(state.quorum),
            osds={f"osd.{it.id}": Osd(it.host, it.up, it.taken_in) for it in state.osds.values()},
            destroyed={f"osd.{number}" for number in state.destroyed},
            noout=set(state.noout),
            groups=state.pgs,
            versions=set(wire.world.running().values()),
        )

    def fail(self, step):
        with self._world.open() as now:
            now.failing[_CALLS[step]] = f"a simulated fault in '{step}'"
        return f"a simulated fault in '{step}'"

    def mend(self):
        with self._world.open() as now:
            now.failing.clear()

    def cut(self):
        with self._world.open() as now:
            now.dead.add(self.host)

    def boot(self):
        with self._world.open() as now:
            now.dead.clear()

    def hold_data(self):
        with self._world.open() as now:
            now.holding = {osd.id for osd in now.cluster.osds.values()}

    def let_data_move(self):
        with self._world.open() as now:
            now.holding.clear()

    def disk(self):
        host = self._world.read().hosts[self.host]
        return host.disk_of(host.osds[0]).path

    def pull(self, path):
        with self._world.open() as now:
            now.change(self.host, disks=[disk for disk in now.hosts[self.host].disks if disk.path != path])
            now.set_units(self.host, lambda unit: Unit(crashed=True, enabled=True))

    def plug(self):
        new = Disk("/dev/sdy", "wwn:naa.new", 16 * TB, rotational=True)
        with self._world.open() as now:
            now.change(self.host, disks=[*now.hosts[self.host].disks, new])
        return new.path

    def write_on(self, path):
        with self._world.open() as now:
            now.fill(self.host, now.disk(self.host, path).identity, unusable="it holds xfs")

    def is_blank(self, path):
        return not self._world.read().disk(self.host, path).unusable


_DROP_IN = "/run/systemd/system/ceph-osd@.service.d/zz-fault.conf"
_FAKE_PROGRAM = """#!/bin/sh
case "$*" in *{flag}*) echo "{name}: Input/output error" >&2; exit 1;; esac
exec "$0.kept" "$@"
"""
_FAULTS = {
    "stop": (_DROP_IN, "[Unit]\nRefuseManualStop=yes\n", "Operation refused"),
    "start": (_DROP_IN, "[Service]\nRestart=no\nExecStartPre=/bin/ls /no/such/key\n", "/no/such/key"),
    "make": (
        "/usr/bin/ceph-osd",
        _FAKE_PROGRAM.format(name="ceph-osd", flag="--mkfs"),
        "ceph-osd: Input/output error",
    ),
    "erase": (
        "/usr/sbin/wipefs",
        _FAKE_PROGRAM.format(name="wipefs", flag="--all"),
        "wipefs: Input/output error",
    ),
    "install": ("/etc/apt/apt.conf.d/zz-fault", 'DPkg::Pre-Invoke {"ls /no/such/hook";};\n', "/no/such/hook"),
}
"""By step: a file that makes it fail, that file's text, and words that the step then prints."""
_MOVING = ("norecover", "nobackfill")


class RealCluster(Cluster):
    """It is questioned with the `ceph` command on h1."""

    drive_group = "osd.all"

    def __init__(self, lab, host):
        self._lab, self.host, self.spare = lab, host, f"/dev/loop1{host[1:]}1"
        self._faulty = ""

    def _ceph(self, *commands):
        script = " && echo '###' && ".join(f"ceph --connect-timeout 40 --format json {it}" for it in commands)
        return [decoded(text) for text in self._lab.ssh("h1", script, timeout=120).stdout.split("###")]

    def _run(self, command):
        return self._lab.ssh(self.host, command).stdout

    def says(self):
        status, report = self._ceph("status", "report")
        osds = {osd["osd"]: osd for osd in report["osdmap"]["osds"]}
        destroyed = {number for number, osd in osds.items() if "destroyed" in osd["state"]}
        buckets = (it for it in report["crushmap"]["buckets"] if "~" not in it["name"])
        hosts = {item["id"]: bucket["name"] for bucket in buckets for item in bucket["items"]}
        return Said(
            health=status["health"]["status"],
            checks={code for code, check in status["health"]["checks"].items() if not check["muted"]},
            monitors={mon["name"] for mon in report["monmap"]["mons"]},
            quorum=set(status["quorum_names"]),
            osds={
                f"osd.{number}": Osd(hosts.get(number, ""), bool(osd["up"]), bool(osd["in"]))
                for number, osd in osds.items()
                if number not in destroyed
            },
            destroyed={f"osd.{number}" for number in destroyed},
            noout={name for name, flags in report["osdmap"]["crush_node_flags"].items() if "noout" in flags},
            groups={it["state_name"]: it["count"] for it in status["pgmap"]["pgs_by_state"]},
            versions={it["ceph_version_short"] for it in report["osd_metadata"] if "ceph_version_short" in it},
        )

    def fail(self, step):
        path, text, words = _FAULTS[step]
        self._run(f"! test -e {path} || mv {path} {path}.kept; install -D /dev/stdin {path} <<'END'\n{text}END")
        self._run("systemctl daemon-reload")
        self._faulty = path
        return words

    def mend(self):
        self._run(f"mv {self._faulty}.kept {self._faulty} || rm {self._faulty}; systemctl daemon-reload")

    def cut(self):
        self._lab.control("cut", self.host)

    def boot(self):
        self._lab.control("boot", self.host)

    def hold_data(self):
        self._lab.ssh("h1", " && ".join(f"ceph osd set {flag}" for flag in _MOVING))

    def let_data_move(self):
        self._lab.ssh("h1", " && ".join(f"ceph osd unset {flag}" for flag in _MOVING))

    def disk(self):
        return self._run("readlink /var/lib/ceph/osd/ceph-*/block").strip()

    def pull(self, path):
        name = path.removeprefix("/dev/")
        nodes = f"{path} /sys/dev/block/$(cat /sys/block/{name}/dev) /sys/block/{name} /sys/class/block/{name}"
        self._run(f"rm {nodes} && (systemctl kill --signal KILL 'ceph-osd@*' || true)")

    def plug(self):
        return self._lab.control("plug", self.host).stdout.strip()

    def write_on(self, path):
        self._run(f"mkswap {path}")

    def is_blank(self, path):
        return not self._lab.ssh(self.host, f"cmp -n 1M {path} /dev/zero", check=False).returncode

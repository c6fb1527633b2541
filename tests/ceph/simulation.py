"""A fake of four hosts and their cluster, in place of the SSH connections. All above those is real.

The guards that ask the monitors are the real ones too. Those that look at a disk are imitated, so each step is also
judged by what its host showed when it was last looked at. Whatever breaks a promise is added to `violations`.
"""

import errno
import itertools
import random
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk
from moorage.ceph.remote import changes, cluster
from moorage.ceph.remote.cephx import keys_in
from moorage.ceph.remote.host import fingerprint
from moorage.ceph.remote.layout import ADMIN_KEYRING
from moorage.ceph.remote.session import Refused
from moorage.ceph.state import Capacity, ClusterState, HostOsd, HostState, IntactOsd, MappedOsd, Node, Rule, Unit
from moorage.hosts import fleet
from moorage.hosts.calls import Reply
from moorage.hosts.connection import Lost
from moorage.hosts.remote.system import Failure
from moorage.reconcile import converge
from tests.ceph.support import RUNNING, STOPPED, pool

ADDRESSES = {f"h{number}": f"192.0.2.{number}" for number in range(1, 5)}
STARTING, ENDED = replace(RUNNING, just_started=True), Unit(crashed=True, enabled=True)
FOREIGN = "someone's data"


class Crash(BaseException):
    """The controller has died."""


@dataclass
class Machine:
    disks: dict[str, str]
    """By identity and in the order of their letters, what each holds: nothing, an OSD's UUID, or foreign data."""
    up: bool = True
    packages: set[str] = field(default_factory=set)
    files: dict[str, str] | None = None
    daemons: dict[str, Unit] = field(default_factory=dict)
    osds: dict[str, HostOsd] = field(default_factory=dict)
    joined: bool = False
    """Its monitor has been in the map. Once taken out of that, it refuses to start."""
    shown: dict[str, str] = field(default_factory=dict)
    clock_ahead: float = 0.0
    fsid: str = ""
    admin_key: str = ""
    claim: tuple[str, int] = ("", 0)
    spare: dict | None = None

    def paths(self):
        return {f"/dev/sd{chr(ord('b') + index)}": identity for index, identity in enumerate(self.disks)}

    def runs(self, kind):
        return self.up and self.daemons.get(kind, STOPPED).running

    def set_units(self, change):
        self.daemons = {kind: change(unit) for kind, unit in self.daemons.items()}
        self.osds = {uuid: replace(osd, unit=osd.unit and change(osd.unit)) for uuid, osd in self.osds.items()}


class Simulation:
    def __init__(self, patch):
        self._serials, self.chance, self.now, self.pace = itertools.count(), random.Random(0), 0.0, 0.6
        self.hosts = {name: Machine({self.serial(): ""}) for name in ADDRESSES}
        self.monmap, self.heard, self.keys, self.options, self.notes = {}, set(), set(), {}, {}
        self.given_up = ""
        """The host that an operator has declared dead, and that never comes back."""
        self.osds, self.destroyed, self.holding, self.pools, self.noout = {}, {}, set(), {}, set()
        self.formed, self.reported = False, set()
        """The quorum as the monitors know it. They take a moment to miss one that was stopped."""
        self.granted, self.violations, self.log = set(), [], []
        self.countdown, self.mishap, self.crashed, self.midway = 0, None, False, False
        patch.setattr(fleet, "Connection", lambda words, names, *_: _Connection(self, names[1]))
        patch.setattr(converge, "time", SimpleNamespace(monotonic=lambda: self.now, sleep=self._sleep))
        for module in (changes, cluster):
            patch.setattr(module, "Session", self._session)
            patch.setattr(module, "polling", lambda *_: range(2))
        imitated = {"control": self.host_control, "delete_monitor": self.host_delete_monitor}
        for name, own in (imitated | {"start": self.daemons_start}).items():
            patch.setattr(changes, name, lambda context, *args, own=own: own(context.host, *args))

    def serial(self):
        return f"serial:{next(self._serials)}"

    def promise(self, kept, otherwise):
        self.violations += [] if kept else [f"{otherwise}, after {self.log[-4:]}"]

    def permit(self, what, subject):
        self.promise((what, subject) in self.granted, f"no grant to {what} {subject}")

    def quorum(self):
        present = {name for name in self.monmap if name in self.heard and self.hosts[name].runs("mon")}
        return present if 2 * len(present) > len(self.monmap) else set()

    def _sleep(self, seconds):
        self.now += seconds
        self.tick(self.pace and 1)

    def tick(self, pace):
        """Time passes: each thing that is under way ends with this chance."""
        for name, host in self.hosts.items():
            if host.runs("mon") and host.joined and name not in self.monmap:
                host.daemons["mon"] = ENDED
            if host.up and self.chance.random() < pace:
                host.set_units(lambda unit: replace(unit, just_started=False))
                self._arrive(name)
        self.heard = {name for name in self.heard if self.hosts[name].runs("mon")}
        self.reported = self.quorum()
        self.formed |= bool(self.reported)
        serving = {osd.id: osd.host for osd in self.mapped().values() if osd.up and osd.taken_in and osd.weight}
        if len(serving) >= 3:
            self.pools.setdefault(".mgr", pool(-1))
        if self.reported and len(set(serving.values())) >= 3 and self.chance.random() < pace:
            self.holding = {osd.id for osd in self.osds.values() if osd.taken_in and osd.weight}

    def _arrive(self, name):
        if self.hosts[name].runs("mon") and (name in self.monmap or (self.quorum() and not self.hosts[name].joined)):
            self.monmap.setdefault(name, ADDRESSES[name])
            self.heard.add(name)
            self.hosts[name].joined = True

    def mapped(self):
        def is_up(uuid, host):
            return bool(host.up and uuid in host.osds and (host.osds[uuid].unit or STOPPED).running)

        return {uuid: replace(osd, up=is_up(uuid, self.hosts[osd.host])) for uuid, osd in self.osds.items()}

    def perform(self, name, request):
        """`mishap` strikes before the write that `countdown` counts down to, and so after that was planned."""
        self.countdown -= request.writes
        if request.writes and not self.countdown and self.mishap:
            self.mishap()
            self.reported = self.quorum()
        if self.crashed:
            raise Crash
        if not self.hosts[name].up:
            raise Lost("it is off")
        module, function = request.call.function.rpartition(".")[2].split(":")
        self.log += [f"{name} {request.doing}"] * request.writes
        args, before = msgspec.json.decode(msgspec.json.encode(request.call.args)), self.quorum()
        if imitated := getattr(self, f"{module}_{function}", None):
            value = imitated(name, **args)
        else:
            value = getattr({"changes": changes, "cluster": cluster}[module], function)(
                SimpleNamespace(host=name), **args
            )
        excused = args.get("verb") == "restart" and len(self.monmap) < 3
        self.promise(not request.writes or not before or self.quorum() or excused, "the quorum was lost")
        self._perhaps_die(request.writes)
        return msgspec.json.decode(msgspec.json.encode(value))

    def _perhaps_die(self, possible=True):
        if possible and self.midway and self.chance.random() < 0.5:
            self.crashed = True
            raise Crash

    def context_release(self, name):
        return True

    def health_check(self, name):
        return {"time": time.time() + self.hosts[name].clock_ahead}

    def spare_keep(self, name, version, **kept):
        self.hosts[name].spare = {"store": self.hosts[name].claim[0], **kept}
        return True

    def spare_look(self, name):
        store, fence = self.hosts[name].claim
        return {"store": store, "fence": fence, "spare": self.hosts[name].spare}

    def spare_take_over(self, name):
        return True

    def jobs_marks(self, name, wanted):
        return {}

    def recovery_identify(self, name):
        host = self.hosts[name]
        keys = {"admin_key": host.admin_key, "mon_key": "monitors" * ("mon" in host.daemons)}
        return None if host.files is None else {"fsid": host.fsid, **keys}

    def recovery_ask(self, name, access):
        self._session(access)
        key = max(host.admin_key for host in self.hosts.values())
        addresses = {f"osd.{it.id}": ADDRESSES[it.host] for it in self.osds.values()}
        return {"keys": {"client.admin": key}, "mon_key": key, "mons": self.monmap, "addresses": addresses}

    def reactivation_look(self, name, osds, directories):
        host = self.hosts[name]
        held = ((host.disks[identity], identity, path) for path, identity in host.paths().items())
        return {"intact": {uuid: IntactOsd("raw", it, [path]) for uuid, it, path in held if uuid in osds}}

    def reactivation_records(self, name, access, osds):
        return {uuid: {"key": "key"} for uuid in osds}

    def reactivation_activate(self, name, fsid, mark, **_):
        self.promise(self.hosts[name].disks.get(mark["identity"]) == mark["uuid"], "another disk was activated")
        self.hosts[name].osds[mark["uuid"]] = msgspec.convert(mark | {"made": True}, HostOsd)
        return self.osds_start(name, fsid, mark["uuid"])

    def facts_gather(self, name):
        return {}

    def host_look(self, name, packages, paths, **_):
        host = self.hosts[name]
        state = {"member": host.files is not None, "files": host.files or {}, "written": sorted(host.files or ())}
        state |= {"missing": sorted(set(packages) - host.packages), "addresses": [ADDRESSES[name]]}
        return replace(self.host_disks(name, paths), daemons=host.daemons, **state)

    def host_disks(self, name, paths):
        host, disks = self.hosts[name], []
        host.shown = dict(host.disks)
        for path, identity in host.paths().items():
            holds = host.disks[identity]
            osd = "" if holds.startswith(FOREIGN) else holds
            disks.append(Disk(path, identity, 10 << 30, holds and f"it holds {holds}", osd, content=f"[{holds}]"))
        links = {path: path for path in paths if path in host.paths()}
        return HostState(osds=list(host.osds.values()), disks=disks, links=links)

    def versions_install(self, name, packages, **_):
        self.hosts[name].packages |= set(packages)

    def host_configure(self, name, fsid, files, spared):
        self.hosts[name].fsid = fsid
        self.hosts[name].admin_key = keys_in(files.get(ADMIN_KEYRING, [""])[0]).get("client.admin", "")
        self.hosts[name].files = {path: fingerprint(text.encode(), mode) for path, (text, mode) in files.items()}

    def host_leave(self, name, fsid):
        host = self.hosts[name]
        self.promise(not host.osds and not host.daemons, f"{name} left with daemons")
        host.files = None

    def host_stop(self, name, fsid):
        self.permit("take down", "the cluster")

    def daemons_found_monitor(self, name, founders, **_):
        others = [it for it, host in self.hosts.items() if "mon" in host.daemons and it != self.given_up]
        # A late founder with the same map only joins, as long as most of the others have their stores.
        same = self.monmap == founders and (not self.formed or 2 * len(others) > len(founders))
        self.promise(same or not (self.formed or others), "a second cluster was founded")
        self.monmap = founders
        return self._make_monitor(name)

    def daemons_join_monitor(self, name, access, address):
        self._session(access)
        return self._make_monitor(name)

    def _make_monitor(self, name):
        self.hosts[name].daemons.setdefault("mon", STOPPED)
        self._perhaps_die()
        return self.daemons_start(name, "", "mon")

    def daemons_make_manager(self, name, access):
        self._session(access)
        self.keys.add(f"mgr.{name}")
        return self.daemons_start(name, "", "mgr")

    def daemons_start(self, name, fsid, kind):
        host = self.hosts[name]
        if kind == "mon" and host.joined and name not in self.monmap:
            host.daemons[kind] = ENDED
            raise Failure("it does not stay up")
        host.daemons[kind] = STARTING
        return True

    def host_control(self, name, fsid, verb, daemons):
        host, unit = self.hosts[name], STOPPED if verb == "stop" else STARTING
        for kind, _, number in (daemon.partition(".") for daemon in daemons):
            self.heard -= {name} if kind == "mon" else set()
            host.daemons |= {kind: unit} if kind != "osd" else {}
            host.osds |= {uuid: replace(it, unit=unit) for uuid, it in host.osds.items() if it.name == f"osd.{number}"}
        return True

    def host_delete_monitor(self, name, fsid):
        self.promise(name not in self.monmap or not self.formed, f"the store of mon.{name}, a member, was deleted")
        self.hosts[name].daemons.pop("mon", None)
        self.hosts[name].joined = False

    def host_delete_manager(self, name, fsid):
        self.hosts[name].daemons.pop("mgr", None)

    def osds_make(self, name, access, identity, attributes, osds, options):
        host = self.hosts[name]
        marks = [osd for osd in host.osds.values() if osd.identity == identity]
        free = ("", *(osd.uuid for osd in marks if not osd.made))
        self.promise(host.shown.get(identity) in free, f"an OSD was planned on {identity}, which was seen to be used")
        if host.disks.get(identity) not in free or any(osd.made for osd in marks):
            raise Failure("it was left as it is")
        osd = marks[0] if marks else HostOsd(f"uuid-{self.serial()}", identity, attributes["spec"], attributes["named"])
        host.osds[osd.uuid] = osd
        self._session(access)
        if osd.uuid not in self.osds:
            used = {it.id for it in self.osds.values()}
            number = next(n for n in itertools.count() if n not in used | self.destroyed.keys())
            if (claim := osds[0]["claim"]) is not None and osd.id is None:
                if claim in used:
                    raise Failure("the id is in use")
                number = claim
            self.destroyed.pop(number, None)
            self.osds[osd.uuid] = MappedOsd(number, False, weight=0.0, host=name)
        self._perhaps_die()
        host.osds[osd.uuid], host.disks[identity] = replace(osd, id=self.osds[osd.uuid].id), osd.uuid
        self._perhaps_die()
        host.osds[osd.uuid] = replace(host.osds[osd.uuid], made=True)
        self.osds[osd.uuid] = replace(self.osds[osd.uuid], weight=1.0)
        if options is not None:
            host.osds[osd.uuid] = replace(host.osds[osd.uuid], unit=STOPPED)
            return True
        return self.osds_start(name, "", osd.uuid)

    def osds_start(self, name, fsid, uuid):
        host = self.hosts[name]
        host.osds[uuid] = replace(host.osds[uuid], unit=STARTING if uuid in host.disks.values() else ENDED)
        return True

    def osds_remove(self, name, fsid, uuid, identity, leave=False):
        host = self.hosts[name]
        self.promise(uuid not in self.osds, f"{uuid} was taken off its host while in the cluster")
        if identity and host.disks.get(identity) == uuid:
            self.permit("wipe", uuid)
            host.disks[identity] = ""
            self._perhaps_die()
        return bool(host.osds.pop(uuid, None))

    def zap_content_if_idle(self, name, identity):
        return f"[{self.hosts[name].disks[identity]}]"

    def zap_zap(self, name, identity, content):
        disks = self.hosts[name].disks
        if f"[{disks.get(identity)}]" != content:
            raise Failure("it has changed")
        self.permit("wipe", disks[identity])
        self.promise(disks[identity] not in self.osds, "the disk of an OSD was erased")
        disks[identity] = ""

    def cluster_look(self, name, access, questions, **_):
        self.tick(self.pace)
        if not self.quorum().intersection(it for it, at in self.monmap.items() if at in access["addresses"]):
            return {"silence": "no quorum"}
        osds, managers = self.mapped(), [it for it, host in self.hosts.items() if host.runs("mgr")]
        nodes = {"default": Node("root")} | {it.host: Node("host", "default") for it in osds.values()}
        state = {"mons": self.monmap, "quorum": sorted(self.quorum()), "keys": dict.fromkeys(self.keys, "key")}
        state |= {"active_mgr": "".join(managers[:1]), "standby_mgrs": managers[1:], "noout": sorted(self.noout)}
        state |= {"osds": osds, "destroyed": self.destroyed, "bootstrap_keys": {"osd": "key", "mgr": "key"}}
        state |= {"nodes": nodes | {f"osd.{it.id}": Node("osd", it.host) for it in osds.values() if it.weight}}
        state |= {"pools": self.pools, "pgs": {"active+clean": 8 * len(self.pools)}, "rules": {0: Rule()}}
        state |= {"capacity": Capacity(1 << 30, len(osds) * (10 << 30))}
        state |= {"answers": {it: self._objection(*it.split()) for it in questions if managers}}
        return {"cluster": ClusterState(options={key: [value] for key, value in self.options.items()}, **state)}

    def _objection(self, verb, *numbers):
        asked = set(map(int, numbers))
        if verb == "safe-to-destroy":
            return "it holds data" if asked & self.holding else ""
        down = {it.host for it in self.mapped().values() if it.id in self.holding and (it.id in asked or not it.up)}
        return "data would be out of reach" if len(down) > 1 else ""

    def cluster_set_option(self, name, /, access, section, value, **given):
        self._session(access)
        self.options[f"{section} {given['name']}"] = value

    def _session(self, access):
        if not self.quorum():
            raise Failure("no quorum")
        return nullcontext(SimpleNamespace(read=self._read, send=self._send))

    def _read(self, prefix, **_):
        osds = [{"osd": osd.id, "uuid": uuid, "state": []} for uuid, osd in self.osds.items()]
        return {
            "quorum_status": {"monmap": {"mons": [{"name": it} for it in self.monmap]}, "quorum_names": self.reported},
            "osd dump": {
                "osds": osds + [{"osd": it, "uuid": "", "state": ["destroyed"]} for it in self.destroyed],
                "pools": [{"pool_name": name, "pool": it.id} for name, it in self.pools.items()],
            },
            "config dump": [],
            "config-key dump": {},
        }[prefix]

    def _send(self, prefix, payload="", **given):
        named = str(given.get("id", given.get("ids", [given.get("name")])[0])).removeprefix("osd.")
        uuid = next((uuid for uuid, osd in self.osds.items() if str(osd.id) == named), None)
        match prefix:
            case "mon rm":
                del self.monmap[given["name"]]
            case "osd out" | "osd in":
                self.osds[uuid] = replace(self.osds[uuid], taken_in=prefix == "osd in")
            case "osd crush reweight":
                self.osds[uuid] = replace(self.osds[uuid], weight=given["weight"])
            case "osd safe-to-destroy" if int(named) in self.holding:
                raise Refused("it holds data", errno.EBUSY)
            case "osd purge-actual" | "osd destroy-actual":
                self._retire(int(named), uuid, prefix == "osd destroy-actual")
            case "osd set-group" | "osd unset-group":
                (self.noout.add if prefix == "osd set-group" else self.noout.discard)(*given["who"])
            case "auth rm":
                self.keys.discard(given["entity"])
            case "osd pool create":
                self.pools.setdefault(given["pool"], pool(next(self._serials)))
            case "osd pool rm":
                self.permit("delete pool", self.pools.pop(given["pool"]).id)

    def _retire(self, number, uuid, keeping_id):
        self.destroyed.pop(number, None)
        if uuid:
            self.permit("lose the data of" if number in self.holding else "remove", uuid)
            self.destroyed |= {number: self.osds[uuid].host} if keeping_id else {}
            self.holding.discard(number)
            del self.osds[uuid]


class _Connection:
    contended = False

    def __init__(self, simulation, name):
        self._simulation, self._name = simulation, name

    def send(self, requests, claim):
        failed = set()
        if claim.fence:
            self._simulation.hosts[self._name].claim = claim.store, claim.fence
        for request in requests:
            try:
                skipped = request.lane and request.lane in failed
                reply = Reply("skipped") if skipped else Reply("done", self._simulation.perform(self._name, request))
            except Failure as failure:
                failed.add(request.lane)
                reply = Reply("failed", error=str(failure))
            yield reply

    def close(self, *_):
        return None

    reap = close

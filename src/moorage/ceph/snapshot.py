"""What is wanted, remembered and seen, gathered for the planners."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Concatenate, ParamSpec

import msgspec
from msgspec import Struct

from moorage.ceph.addresses import listening_address
from moorage.ceph.chap import accounts_of
from moorage.ceph.memory import MemoryTarget, memory_targets
from moorage.ceph.mirroring.state import MirrorState
from moorage.ceph.model import MGR, PROMETHEUS, Option
from moorage.ceph.orders import Departure, Maintenance, Orders, Removal, Stop, Upgrade
from moorage.ceph.s3.state import ZoneState
from moorage.ceph.services import SERVICES, UPGRADE_ORDER
from moorage.ceph.services.base import Daemon
from moorage.ceph.state import Answer, ClusterRecord, ClusterState, HostState, OsdRecord, OsdSearch, Unit
from moorage.ceph.templates import ADMIN_KEY
from moorage.ceph.wanted import Wanted
from moorage.engine.disruption import Clearance, Disruption, Phase
from moorage.engine.protocol import Leaving, Presence
from moorage.hosts.calls import Call, host_call
from moorage.hosts.remote.context import Context

P = ParamSpec("P")

_COUNTERS = "mgr/prometheus/exclude_perf_counters"
COUNTERS_KEY = f"{MGR} {_COUNTERS}"


class CephSnapshot(Struct, frozen=True, kw_only=True, dict=True):
    wanted: Wanted
    record: ClusterRecord = ClusterRecord()
    hosts: dict[str, HostState] = {}
    """The hosts that answered."""
    answer: Answer = Answer()
    via: str = ""
    """The host through which commands go to the cluster."""
    orders: Orders = msgspec.field(default_factory=Orders)
    presence: Presence = msgspec.field(default_factory=Presence)
    clearances: Mapping[str, Clearance] = {}
    """What all the kinds say to the maintenance or the reboot of a host."""
    reboots: Mapping[str, Disruption] = {}
    held_components: Collection[str] = ()
    """The site's components that have something on a host."""
    searches: dict[str, OsdSearch] = {}
    """By host, what was found of the OSDs that it has no mark for."""
    osd_records: dict[str, OsdRecord] = {}
    """By UUID, what the monitors have of those that are intact."""
    mirrors: MirrorState = MirrorState()
    s3: dict[str, ZoneState] = {}
    """The zones whose users and buckets were looked at."""

    @property
    def cluster(self) -> ClusterState | None:
        return self.answer.cluster

    @cached_property
    def fsid(self) -> str:
        return str(self.wanted.known("fsid") or "")

    @cached_property
    def eligible(self) -> dict[str, HostState]:
        """The hosts that answered, and can take part."""
        return {name: host for name, host in self.hosts.items() if not host.obstacle}

    @cached_property
    def formed(self) -> bool:
        """Whether the cluster has ever had a quorum. The hosts count too, as the ledger may come from an old backup."""
        later = any(host.osds or MGR in host.daemons for host in self.hosts.values())
        return self.record.formed or self.cluster is not None or later

    def lagging(self, host: str) -> list[str]:
        """The daemons of a host that are not up: they do not run, or the cluster does not hear from them."""
        return self._lagging.get(host, [])

    @cached_property
    def _lagging(self) -> dict[str, list[str]]:
        units = ((name, host.units(name)) for name, host in self.hosts.items())
        return {
            name: [daemon for daemon, unit in each.items() if not self._unit_is_up(daemon, unit)]
            for name, each in units
        }

    def is_up(self, host: str, daemon: str) -> bool:
        """Whether a daemon runs, and the cluster hears from it."""
        unit = self.hosts[host].units(host).get(daemon) if host in self.hosts else None
        return unit is not None and self._unit_is_up(daemon, unit)

    def _unit_is_up(self, daemon: str, unit: Unit) -> bool:
        service = SERVICES.get(type_of(daemon))
        heard = (service is not None and not service.mapped) or (self.cluster is not None and daemon in self.cluster.up)
        return heard and unit.running and not unit.booting

    @cached_property
    def pgs_outdated(self) -> bool:
        """Whether the states of placement groups may be stale. The monitors repeat even a dead manager's
        last report.
        """
        if not self.cluster or self.cluster.pgs_outdated or not (manager := self.cluster.active_mgr):
            return True
        daemon = f"{MGR}.{manager}"
        host = self.host_of(daemon)
        return not self.is_up(host, daemon) if host else manager in self.record.hosts

    def host_of(self, daemon: str) -> str:
        return self._homes.get(daemon, "")

    @cached_property
    def _homes(self) -> dict[str, str]:
        return {daemon: name for name, host in self.hosts.items() for daemon in host.units(name)}

    @cached_property
    def luns(self) -> dict[str, dict[str, int]]:
        """Each image's LUN, by iSCSI service. Where the ledger has none, it is taken from the running targets."""
        served: dict[str, dict[str, int]] = {}
        for daemon in (daemon for host in self.eligible.values() for daemon in host.services.values()):
            served.setdefault(daemon.service, {}).update(daemon.luns)
        known = served | self.record.luns
        numbers = dict(self.record.luns)
        for name, (spec, hosts) in self.wanted.services.items():
            luns = SERVICES[spec.type].luns(spec, known.get(name, {}))
            if luns is not None and (name in known or self.eligible.keys() >= set(hosts)):
                numbers[name] = luns
        return numbers

    @cached_property
    def daemons(self) -> list[Daemon]:
        """The daemons of the stateless services, as they are to be."""
        managed = (it for it in self.wanted.daemons if not it.spec.unmanaged or it.host not in self.eligible)
        return [
            daemon._replace(
                luns=self.luns.get(daemon.spec.name, {}),
                address=self._address_of(daemon),
                passwords={it.kind: self.wanted.known(it.setting) or "" for it in accounts_of(daemon.spec)},
                certificate=self._certificate_of(daemon),
                proxies=self.wanted.proxies.get(daemon.spec.name, ()),
            )
            for daemon in map(self._with_stand_in, (*managed, *self._unmanaged()))
        ]

    def _with_stand_in(self, daemon: Daemon) -> Daemon:
        """The daemon under the name of an adopted one, if its host has one that does all that the spec asks."""
        host = self.eligible.get(daemon.host)
        for name, found in host.services.items() if host else ():
            if found.adopted and (found.service, found.slot) == (daemon.spec.name, daemon.slot):
                adopted = daemon._replace(adopted_name=name)
                if (found.adopted, found.address) == (daemon.terms, self._address_of(adopted)):
                    return adopted
        return daemon

    def _unmanaged(self) -> Iterator[Daemon]:
        """The daemons that unmanaged services have, except on hosts that are being emptied."""
        for name, host in self.eligible.items():
            if name in self.wanted.drained or name in self.orders[Departure]:
                continue
            for found in host.services.values():
                if (spec := self.wanted.declared.get(found.service)) and spec.unmanaged:
                    yield Daemon(SERVICES[spec.type], spec, name, self.wanted.ipv6, slot=found.slot)

    def _certificate_of(self, daemon: Daemon) -> str:
        host = self.eligible.get(daemon.host)
        return host.certificates.get(daemon.service.certificate(daemon.spec), "") if host else ""

    def _address_of(self, daemon: Daemon) -> str:
        if not daemon.spec.subnets or not (host := self.eligible.get(daemon.host)):
            return ""
        before = host.services[daemon.name].address if daemon.name in host.services else ""
        return listening_address(self.wanted.hosts.get(daemon.host), host.addresses, daemon.spec.subnets, before)

    @cached_property
    def options(self) -> dict[str, Option]:
        """The wanted options, by section and name."""
        tuned = (target.option for target in self.memory_targets)
        return {option.key: option for option in tuned} | self._declared_options

    @cached_property
    def memory_targets(self) -> list[MemoryTarget]:
        nodes = self.cluster.nodes if self.cluster else {}
        return list(memory_targets(self.wanted, self._declared_options, self.eligible, nodes))

    @cached_property
    def _declared_options(self) -> dict[str, Option]:
        """An option for one OSD by its id wins over its spec's."""
        of_specs = {name: self.wanted.options_of_spec(name) for name in self.wanted.declared}
        osds = (osd for host in self.eligible.values() for osd in host.osds if osd.id is not None)
        own = {f"osd.{osd.id} {option.name}": option for osd in osds for option in of_specs.get(osd.spec, ())}
        return own | self._with_counters() | {option.key: option for option in self.wanted.options}

    def _with_counters(self) -> dict[str, Option]:
        """The option by which the module `prometheus` serves the daemons' counters, as there is no ceph-exporter.

        It stays for as long as the module is on.
        """
        if not self.cluster or not self.cluster.modules.counters_optional or self.wanted.sets(_COUNTERS):
            return {}
        stays = PROMETHEUS in self.cluster.modules.enabled and COUNTERS_KEY in self.record.options
        option = Option(self.wanted.cluster.at, MGR, _COUNTERS, "false")
        return {COUNTERS_KEY: option} if stays or PROMETHEUS in self.wanted.modules else {}

    @cached_property
    def entities(self) -> set[str]:
        """The entities whose keys the hosts hold."""
        services = (daemon.entity for host in self.eligible.values() for daemon in host.services.values())
        return {*services, *(entity for host in self.eligible.values() for entity in host.keys)}

    def outdated(self, upgrade: Upgrade) -> list[tuple[str, str]]:
        """The host and name of each daemon that does not run the upgrade's version yet, in the order of restarts."""
        active = {f"mgr.{self.cluster.active_mgr}", *self.cluster.active_mds} if self.cluster else set()
        behind = set(self.lacking_packages(upgrade))
        old = [
            (name, daemon)
            for name, host in self.eligible.items()
            for daemon, unit in host.units(name).items()
            if unit.running and (unit.stale or name in behind)
        ]
        return sorted(old, key=lambda it: (UPGRADE_ORDER.index(type_of(it[1])), it[1] in active, it))

    def lacking_packages(self, upgrade: Upgrade) -> list[str]:
        """The hosts that have Ceph, and have yet to get the upgrade's packages."""
        hosts = ((name, host) for name, host in self.eligible.items() if host.version)
        return [name for name, host in hosts if host.half_installed or not upgrade.is_met_by(name, host.version)]

    def stopping(self) -> dict[str, list[str]]:
        """By host, the daemons that have been ordered to stop and have not. A monitor comes last."""
        in_maintenance = {host for host, order in self.orders[Maintenance].items() if not order.leaving}
        stops = self.orders[Stop]
        if not in_maintenance and not stops:
            return {}
        found: dict[str, list[str]] = {}
        for name, host in self.eligible.items():
            for daemon, unit in reversed(host.units(name).items()):
                if (name in in_maintenance or (daemon in stops and stops[daemon].host == name)) and unit.live:
                    found.setdefault(name, []).append(daemon)
        return found

    def rebooting_with(self, host: str) -> list[str]:
        """The daemons that go down at this host's reboot. Once its turn has come, that is those of its whole batch."""
        phase = self.reboots[host].phase
        if phase > Phase.DRAINING:
            return []
        batch = [host] if phase == Phase.ASKED else [name for name, it in self.reboots.items() if it.phase == phase]
        seen = (name for name in batch if name in self.eligible)
        return [daemon for name in seen for daemon, unit in self.eligible[name].units(name).items() if unit.running]

    @cached_property
    def written_off(self) -> set[str]:
        """The OSDs that are down and out, as one with a dead disk is."""
        osds = self.cluster.osds.values() if self.cluster else ()
        return {f"osd.{osd.id}" for osd in osds if not osd.up and not osd.taken_in}

    @cached_property
    def staying(self) -> dict[str, Leaving]:
        """The machines that are to go, and keep all their daemons until the cluster has begun to give them up."""
        leaving = sorted(self.presence.leaving.items())
        return {name: it for name, it in leaving if name in self.record.hosts and name not in self.orders[Departure]}

    def rebuilding(self) -> list[str]:
        """The OSDs that are to go without draining, and still run."""
        going = {order.subject for order in self.orders[Removal].values() if order.rebuilt and not order.cancelled}
        osds = (osd for host in self.eligible.values() for osd in host.osds) if going else ()
        return [osd.name for osd in osds if osd.uuid in going and osd.unit and osd.unit.running]

    def cluster_call(
        self,
        function: Callable[Concatenate[Context, dict[str, Any], P], object],
        timeout: float = 120,
        *,
        bootstrap: str = "",
        without: str = "",
    ) -> Callable[P, Call | None]:
        """As `host_call`, for a function that logs in to the cluster. There is no call while the cluster is silent.

        It gets the administrator's key, or with `bootstrap` one that can only make that kind of daemon. It does not go
        through the monitor named by `without`.
        """

        def bind(*args: P.args, **kwargs: P.kwargs) -> Call | None:
            if not self.cluster:
                return None
            build: Callable[..., Call] = host_call(function, timeout)
            return build(*args, access=self._access(self.cluster, bootstrap, without), **kwargs)

        return bind

    def _access(self, cluster: ClusterState, bootstrap: str, without: str) -> dict[str, Any]:
        addresses = sorted(address for mon, address in cluster.mons.items() if mon != without)
        if bootstrap:
            login = {"name": f"client.bootstrap-{bootstrap}", "key": cluster.bootstrap_keys.get(bootstrap, "")}
        else:
            login = {"name": "client.admin", "key": self.wanted.known(ADMIN_KEY)}
        return {"fsid": self.fsid, "addresses": addresses, **login}


def type_of(name: str) -> str:
    """The type of a daemon, or of a service."""
    return name.partition(".")[0]


def draining_question(number: int) -> str:
    return f"safe-to-destroy {number}"


def stopping_question(daemons: Iterable[str]) -> str:
    numbers = sorted(name.removeprefix("osd.") for name in daemons if name.startswith("osd."))
    return " ".join(["ok-to-stop", *numbers]) if numbers else ""

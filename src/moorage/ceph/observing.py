"""What to ask the hosts and the monitors, and the snapshot that their answers make."""

from collections.abc import Iterable

import msgspec

from moorage.ceph import unmarked
from moorage.ceph.drives.selection import filters_of
from moorage.ceph.mirroring import planning as mirroring
from moorage.ceph.model import COMPONENT, MGR, MODULE_PACKAGES, MON, OSD, Spec
from moorage.ceph.option_changes import expected
from moorage.ceph.orders import Departure, Maintenance, Orders, Removal, Rotation, Zap
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import host as remote_host
from moorage.ceph.remote.cephx import AES, AES256K, derived_key
from moorage.ceph.restarts import Placed, candidates, for_options, requested
from moorage.ceph.rotations import awaiting_restart
from moorage.ceph.s3 import planning as s3
from moorage.ceph.services import SERVICES
from moorage.ceph.snapshot import COUNTERS_KEY, CephSnapshot, draining_question, stopping_question
from moorage.ceph.state import RECORD, Answer, ClusterRecord, HostState, OsdRecord, OsdSearch
from moorage.ceph.templates import ADMIN, ADMIN_KEY, rotation_setting
from moorage.ceph.wanted import Wanted, repository_of, wanted_of
from moorage.engine.protocol import Observation, PlanContext, Probe
from moorage.hosts.calls import host_call

_MOST_SILENCES = 2


def _questions(snapshot: CephSnapshot) -> list[str]:
    draining = [
        draining_question(it.id) for it in snapshot.orders[Removal].values() if not it.force and not it.cancelled
    ]
    stopping = [name for names in snapshot.stopping().values() for name in names]
    batches = [[each.daemon for each in batch] for queue in _queues(snapshot) for batch in candidates(snapshot, queue)]
    batches += map(snapshot.rebooting_with, snapshot.reboots)
    return sorted({*draining, *map(stopping_question, (stopping, snapshot.rebuilding(), *batches))} - {""})


def _queues(snapshot: CephSnapshot) -> list[list[Placed]]:
    """Each list of daemons that wait to be restarted."""
    upgrade = snapshot.orders.upgrade
    outdated = [Placed(*each) for each in snapshot.outdated(upgrade)] if upgrade else []
    return [
        queue for queue in (requested(snapshot), outdated, awaiting_restart(snapshot), for_options(snapshot)) if queue
    ]


def _directories(wanted: Wanted) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for spec, _ in wanted.services.values():
        for directory in SERVICES[spec.type].directories(spec):
            paths.setdefault(directory.filesystem, []).append(directory.path)
    return paths


def orders_of(context: PlanContext) -> Orders:
    return Orders(context.owned, context.views.revision.number)


def record_of(context: PlanContext) -> ClusterRecord:
    return msgspec.convert(context.owned.get(RECORD) or {}, ClusterRecord)


def wanted_in(context: PlanContext) -> Wanted | None:
    """The wanted cluster, without the machines that it is releasing or has released, even if they are declared."""
    if not (wanted := wanted_of(context.views)) or not context.presence.leaving:
        return wanted
    departures = orders_of(context)[Departure]
    members = record_of(context).hosts
    begun = filter(context.presence.releasing, context.presence.leaving)
    staying = wanted.without({name for name in begun if name in departures or name not in members})
    return staying if staying.mons else wanted


def packages_of(wanted: Wanted, host: str) -> list[str]:
    placed = [kind for kind, hosts in ((MON, wanted.mons), (MGR, wanted.mgrs), (OSD, wanted.osds)) if host in hosts]
    others = {daemon.service.package for daemon in wanted.daemons_on(host)}
    # From Ceph 18 on, nothing else pulls in monmaptool. ceph-volume is for the operator's own look at the disks.
    if MON in placed:
        others.add("ceph-base")
    if MGR in placed:
        others.update(MODULE_PACKAGES[name] for name in wanted.modules if name in MODULE_PACKAGES)
    if OSD in placed:
        others.add("ceph-volume")
    for layout in (spec.layout for spec in wanted.osds.get(host, ())):
        others.add("lvm2")
        if layout.tiers:
            others.add("gdisk")
        if layout.encrypted:
            others.add("cryptsetup-bin")
        if layout.objectstore == "filestore":
            others.add("xfsprogs")
    return ["ceph-common", *(f"ceph-{kind}" for kind in placed), *sorted(others)] if host in wanted.hosts else []


def paths_of(specs: Iterable[Spec]) -> list[str]:
    """The disks and directories that specs name."""
    named = (
        [*spec.layout.directories, *(path for it in filters_of(spec).values() for path in it.paths)] for spec in specs
    )
    return sorted({path for paths in named for path in paths})


def host_probe(
    host: str,
    fsid: str,
    wanted: Wanted | None,
    *,
    volatile: bool = False,
    optional: bool = False,
    zapped: Iterable[str] = (),
) -> Probe:
    specs = wanted.osds.get(host, []) if wanted else []
    packages = packages_of(wanted, host) if wanted else []
    repository = repository_of(wanted)
    look = host_call(remote_host.look)(
        fsid=fsid,
        packages=packages,
        repository=repository,
        disks=bool(specs),
        paths=paths_of(specs),
        zapped=list(zapped),
    )
    return Probe(_host_key(host), host, look, "looking at Ceph's daemons and disks", (), volatile, optional)


def _host_key(host: str) -> str:
    return f"ceph host {host}"


def _cluster_key(host: str) -> str:
    return f"ceph cluster via {host}"


def seen_hosts(names: list[str], observation: Observation) -> dict[str, HostState]:
    answers = {name: observation.values.get(_host_key(name)) for name in names}
    return {name: msgspec.convert(answer, HostState) for name, answer in answers.items() if answer is not None}


def silent_hosts(snapshot: CephSnapshot, observation: Observation) -> dict[str, str]:
    """Why each host that holds a part of the cluster, or a disk that is to be erased, could not be looked at."""
    names = {*snapshot.record.hosts, *(zap.host for zap in snapshot.orders[Zap].values())}
    return {name: observation.errors[_host_key(name)] for name in names if _host_key(name) in observation.errors}


def snapshot_of(wanted: Wanted, context: PlanContext, observation: Observation) -> CephSnapshot:
    record = record_of(context)
    orders = orders_of(context)
    hosts = seen_hosts(looked_at(wanted, record, orders, context), observation)
    asked = _asked(record, hosts, orders, context, observation)
    via = asked[-1] if asked else ""
    # A host that cannot be reached does not undo what an earlier one has said of the monitors' silence.
    answers = [
        observation.values.get(_cluster_key(it), {}) for it in asked if _cluster_key(it) not in observation.errors
    ]
    answer = msgspec.convert(answers[-1] if answers else {}, Answer, str_keys=True)
    clearances = {host: it for host, it in context.clearances.items() if not context.disruptions[host].erases}
    searches = {name: it for name in hosts if (it := observation.values.get(unmarked.search_key(name)))}
    return CephSnapshot(
        wanted=wanted,
        record=record,
        hosts=hosts,
        answer=answer,
        via=via,
        orders=orders,
        presence=context.presence,
        clearances=clearances,
        mirrors=mirroring.seen(observation),
        s3=s3.seen(observation),
        held_components=context.held_components,
        reboots={host: it for host, it in context.disruptions.items() if it.reboots},
        searches=msgspec.convert(searches, dict[str, OsdSearch]),
        osd_records=msgspec.convert(observation.values.get(unmarked.RECORDS, {}), dict[str, OsdRecord]),
    )


def looked_at(wanted: Wanted, record: ClusterRecord, orders: Orders, context: PlanContext) -> list[str]:
    """The hosts to observe. A run that is narrowed to some hosts still observes the monitors' hosts."""
    named = (*wanted.hosts, *record.hosts, *(zap.host for zap in orders[Zap].values()), *orders[Maintenance])
    names = sorted((context.hosts.keys() & named) - orders.away - context.selection.spared)
    return [name for name in names if context.selection.covers(host=name) or name in (*wanted.mons, *record.mons)]


def _asked(
    record: ClusterRecord, hosts: dict[str, HostState], orders: Orders, context: PlanContext, observation: Observation
) -> list[str]:
    """The hosts to ask through: one after another, until one has an answer or has yet to be tried."""
    running = {name for name, host in hosts.items() if MON in host.daemons and host.daemons[MON].running}
    names = sorted(record.mons, key=lambda name: (not context.selection.covers(host=name), name))
    if not record.formed:
        # Until most of them run, asking would only use up its time.
        names = [name for name in names if name in running] if 2 * len(running) > len(names) else []
    asked: list[str] = []
    silent = 0
    away = orders.away | context.selection.spared
    for name in names:
        if name not in context.hosts or name in away or (name in hosts and name not in running):
            continue
        asked.append(name)
        silent += bool(silence := observation.values.get(_cluster_key(name), {}).get("silence"))
        if silent == _MOST_SILENCES or not (silence or _cluster_key(name) in observation.errors):
            break
    return asked


def _unseen_of_unknown_spec(snapshot: CephSnapshot, context: PlanContext, observation: Observation) -> list[str]:
    """The hosts that cannot be asked whose their OSDs are, and that have several specs, or none as in a drain."""
    away = snapshot.orders.away | context.selection.spared
    specs = snapshot.wanted.osds
    unclear = (name for name in {*specs, *snapshot.record.hosts} if len(specs.get(name, ())) != 1)
    return sorted(name for name in unclear if name in away or _host_key(name) in observation.errors)


def probes(wanted: Wanted, context: PlanContext, observation: Observation) -> list[Probe]:
    snapshot = snapshot_of(wanted, context, observation)
    record = snapshot.record
    found = []
    theirs = (key for host in snapshot.hosts.values() for daemon in host.services.values() for key in daemon.options)
    of_services = {*theirs, *(key for daemon in snapshot.daemons for key in daemon.options)}
    for name in looked_at(wanted, record, snapshot.orders, context):
        # A daemon that has not come up may yet crash, which only its host can tell.
        units = snapshot.hosts[name].units(name).values() if name in snapshot.hosts else ()
        unsettled = bool(snapshot.lagging(name)) or any(unit.just_started for unit in units)
        optional = name not in wanted.hosts or not context.selection.covers(COMPONENT, name)
        found.append(
            host_probe(
                name,
                record.fsid or snapshot.fsid,
                wanted,
                volatile=unsettled,
                optional=optional,
                zapped=[zap.identity for zap in snapshot.orders.on(name, Zap)],
            )
        )
    key = wanted.known(ADMIN_KEY)
    if not key:
        return found
    addresses = sorted(record.mons.values())
    seed = wanted.known(rotation_setting(ADMIN))
    look = host_call(remote_cluster.look)(
        access={"fsid": record.fsid, "addresses": addresses, "name": "client.admin", "key": key},
        clients=sorted({*wanted.cluster.clients, *record.clients}),
        options=sorted({*snapshot.options, COUNTERS_KEY, *record.options, *of_services}),
        expected=expected(snapshot),
        unseen=_unseen_of_unknown_spec(snapshot, context, observation),
        directories=_directories(wanted),
        questions=_questions(snapshot),
        next_keys=[derived_key(key_type, seed) for key_type in (AES256K, AES) if seed],
        service_entities=[
            service.entity(name if service.agent or service.single else f"{name}.")
            for name, service in SERVICES.items()
        ],
        every_key=bool(snapshot.orders[Rotation] or snapshot.orders.upgrade),
    )
    for name in _asked(record, snapshot.hosts, snapshot.orders, context, observation):
        found.append(Probe(_cluster_key(name), name, look, "asking Ceph's monitors", volatile=True, optional=True))
    return [*found, *unmarked.probes(snapshot), *mirroring.probes(snapshot), *s3.probes(snapshot)]

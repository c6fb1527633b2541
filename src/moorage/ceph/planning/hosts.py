"""Each host's packages and files."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.conf import diff, lacking, with_monitors
from moorage.ceph.model import MGR, MON
from moorage.ceph.observing import packages_of
from moorage.ceph.planning import backend, networks, packages, workarounds
from moorage.ceph.planning.monitors import addresses, members
from moorage.ceph.planning.steps import PREPARING, step
from moorage.ceph.planning.subjects import FILES, SYSTEM, OfSetup
from moorage.ceph.remote import host as remote_host
from moorage.ceph.remote import keyrings as remote_keyrings
from moorage.ceph.remote.auth import ADMIN
from moorage.ceph.remote.cephx import digest
from moorage.ceph.remote.host import fingerprint
from moorage.ceph.remote.layout import ACTIVATOR, ADMIN_KEYRING, CONF
from moorage.ceph.remote.session import bracketed
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostState
from moorage.ceph.templates import ADMIN_KEY, keyring
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call
from moorage.hosts.shipping import source_of


def why_ineligible(snapshot: CephSnapshot) -> dict[str, str]:
    """By host, why it cannot get its first daemon, or the admin keyring."""
    misfits = networks.misfits(snapshot).items()
    outside = {name: misfit.cause for name, misfit in misfits if not snapshot.hosts[name].serves}
    return outside | packages.why_ineligible(snapshot)


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    # A conf that names a monitor where there is none would, at worst, cut every host off from the cluster.
    current = members(snapshot)
    misplaced = any(current.get(name, address) != address for name, address in addresses(snapshot).items())
    # And networks that one host's daemons cannot use go to no host, or the cluster would split over them.
    misfits = {name: it for name, it in networks.misfits(snapshot).items() if snapshot.hosts[name].serves}
    withheld = misplaced or any(it.is_new for it in misfits.values())
    conf = None if withheld else snapshot.wanted.known("conf")
    if conf and snapshot.cluster and current.keys().isdisjoint(snapshot.wanted.mons):
        # While all the monitors are moving, the hosts must still find the old ones.
        conf = conf.replace("\nmon_host = ", f"\nmon_host = {','.join(map(bracketed, sorted(current.values())))},")
    version = packages.cluster_version(snapshot)
    ineligible = why_ineligible(snapshot)
    for name, host in snapshot.hosts.items():
        if host.obstacle:
            if name in snapshot.wanted.hosts:
                yield step(name, SYSTEM, "prepare", "for Ceph", blocked=host.obstacle)
        elif name in ineligible:
            yield step(name, SYSTEM, "prepare", "for Ceph", blocked=ineligible[name])
        elif name in snapshot.wanted.hosts or host.serves:
            yield from _prepare(snapshot, name, host, conf, version)
            if name in misfits:
                yield step(name, OfSetup("networks"), "update", "of its daemons", blocked=misfits[name].cause)
        elif host.member:
            leave = host_call(remote_host.leave)(fsid=snapshot.fsid)
            yield step(name, FILES, "remove", listing(host.written), leave, lane=PREPARING)


def foreseen(snapshot: CephSnapshot) -> Iterator[Step]:
    """What is to come on the machines that are not there yet."""
    wanted = snapshot.wanted
    for name, waits in sorted(snapshot.presence.absent.items()):
        if name in snapshot.record.hosts and name in wanted.hosts:
            yield step(name, "daemons", "start", "with their host", waits=waits)
        elif name in wanted.hosts:
            yield step(name, OfSetup("packages"), "install", listing(packages_of(wanted, name)), waits=waits)
            placed = [kind for kind, hosts in ((MON, wanted.mons), (MGR, wanted.mgrs)) if name in hosts]
            for service in (*placed, *(daemon.spec.name for daemon in wanted.daemons_on(name))):
                yield step(name, service, "create", "a daemon", waits=waits)
            for spec in wanted.osds.get(name, ()):
                yield step(name, spec.name, "create", "OSDs on the blank disks that it matches", waits=waits)


def _prepare(snapshot: CephSnapshot, name: str, host: HostState, conf: str | None, version: str) -> Iterator[Step]:
    if host.leftovers:
        tidy = host_call(remote_host.tidy)(fsid=snapshot.fsid)
        yield step(name, OfSetup("leftovers"), "remove", listing(host.leftovers), tidy, lane=PREPARING)
    yield from packages.steps(snapshot, name, host, version)
    key = snapshot.wanted.known(ADMIN_KEY)
    files = {} if host.conf else {CONF: (conf or "", 0o644)}
    if host.conf and conf and (edited := with_monitors(host.conf, conf)) != host.conf:
        edit = host_call(remote_host.edit_conf)(fsid=snapshot.fsid, old=host.conf, new=edited)
        yield step(
            name,
            OfSetup("monitors"),
            "update",
            f"mon_host in {CONF}",
            edit,
            lane=PREPARING,
            diff=diff(host.conf, edited),
        )
    # An admin keyring that came with an adopted cluster is not ours to replace or remove.
    if snapshot.wanted.is_admin(name) and (
        ADMIN_KEYRING in host.written or not host.conf or ADMIN_KEYRING not in host.files
    ):
        files[ADMIN_KEYRING] = (keyring("client.admin", key), 0o600)
    elif key and host.keys.get(ADMIN) in (*snapshot.record.former_admin_keys, "") and host.keys[ADMIN] != digest(key):
        install = host_call(remote_keyrings.install)(fsid=snapshot.fsid, entity=ADMIN, key=key)
        yield step(name, OfSetup(ADMIN), "update", f"its key in {ADMIN_KEYRING}", install, lane=PREPARING)
    files |= workarounds.files(snapshot, name)
    if name in snapshot.wanted.osds or host.osds:
        files[ACTIVATOR] = (source_of("moorage.ceph.remote.activate"), 0o644)
    if (
        key
        and not snapshot.cluster
        and (snapshot.formed or host.daemons)
        and host.keys.get(ADMIN) not in (None, digest(key))
    ):
        # The host's admin key may be the one that works, and the store's has not been seen to work. Keep it.
        return
    if conf is None or key is None:
        # A host that has its files keeps them, and its daemons are looked after, until the new ones are known.
        if not files.keys() <= host.files.keys():
            yield step(name, FILES, "create", listing(files), waits="ceph.conf to be known", lane=PREPARING)
        return
    files |= backend.files(snapshot, name, host)
    yield from _configure(snapshot, name, host, files)


def _configure(snapshot: CephSnapshot, name: str, host: HostState, files: dict[str, tuple[str, int]]) -> Iterator[Step]:
    """The step that writes a host's files.

    A task may add to ceph.conf. One that undoes what we wrote there blocks the step, or the two would alternate for
    ever.
    """
    wanted = {path: fingerprint(text.encode(), mode) for path, (text, mode) in files.items()}
    found = host.our_conf
    conf = files[CONF][0] if CONF in files else ""
    undone = lacking(found.text, conf)
    spared = [CONF] if found.shared and found.text and not undone else []
    stale = [path for path in files if host.files.get(path) != wanted[path] and path not in spared]
    spare = [f"remove {path}" for path in host.written if path not in files]
    if CONF in stale and found.shared and found.text and found.written == wanted[CONF]:
        cure = "begin that task's content with {{ ceph.conf }}, or take the task off this host"
        cause = f"a task manages {CONF} too, and the file differs in {listing(undone)}; {cure}"
        yield step(name, FILES, "update", CONF, blocked=cause, lane=PREPARING)
    elif stale or spare or not host.member:
        configure = host_call(remote_host.configure)(fsid=snapshot.fsid, files=files, spared=spared)
        action = "update" if host.member else "create"
        summary = listing([*stale, *spare] or files)
        changes = diff(found.text, conf) if CONF in stale and found.text else ""
        yield step(name, FILES, action, summary, configure, lane=PREPARING, diff=changes)

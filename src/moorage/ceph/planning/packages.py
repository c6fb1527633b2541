"""Which version of Ceph each host gets, and why one cannot have it."""

from collections.abc import Iterator
from textwrap import shorten

from moorage.base.errors import listing
from moorage.ceph.planning.steps import PREPARING, step
from moorage.ceph.planning.subjects import OfSetup
from moorage.ceph.releases import RELEASES, SUPPORTED, key_type_of, release_of
from moorage.ceph.remote import versions as remote_versions
from moorage.ceph.remote.cephx import AES256K, type_of_key
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostState
from moorage.ceph.templates import ADMIN_KEY
from moorage.ceph.versions import commonest, fits, major, numbers, upstream
from moorage.ceph.wanted import repository_of
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call


def _available_versions(host: HostState) -> list[str] | None:
    """The versions that a host has or could install, the newest first. None if that is not known."""
    return [upstream(host.version)] if host.version else host.offered


def _placed(snapshot: CephSnapshot) -> dict[str, HostState]:
    """The hosts that are to run a daemon. Those that only get the admin keyring may have any release."""
    wanted = snapshot.wanted
    names = {*wanted.mons, *wanted.mgrs, *wanted.osds, *(daemon.host for daemon in wanted.daemons)}
    return {name: host for name, host in snapshot.eligible.items() if name in names}


def running_version(snapshot: CephSnapshot) -> str:
    return commonest(upstream(host.version) for host in snapshot.eligible.values() if host.daemons or host.osds)


def cluster_version(snapshot: CephSnapshot) -> str:
    """The version that the cluster runs. For a new one, the newest that fits the pin and that most hosts can have."""
    if running := running_version(snapshot):
        return running
    pin = snapshot.wanted.cluster.release
    offers = [_available_versions(host) or [] for host in _placed(snapshot).values()]
    possible = {version for each in offers for version in each if release_of(version) and fits(version, pin)}

    def merit(version: str) -> tuple[int, int, int, tuple[int, ...]]:
        of_its_release = sum(any(major(it) == major(version) for it in each) for each in offers)
        return of_its_release, major(version), sum(version in each for each in offers), numbers(version)

    return max(possible, key=merit, default=pin)


def why_ineligible(snapshot: CephSnapshot) -> dict[str, str]:
    """By host, why it cannot get its first daemon, or the admin keyring."""
    version = cluster_version(snapshot)
    newcomers = ((name, host) for name, host in _placed(snapshot).items() if not host.serves)
    causes = {name: _why_no_daemon(snapshot, host, version) for name, host in newcomers}
    clients = (snapshot.wanted.hosts.keys() & snapshot.eligible.keys()) - _placed(snapshot).keys()
    causes |= {name: _why_no_admin_keyring(snapshot, snapshot.eligible[name], version) for name in clients}
    causes |= {name: _why_no_repository(snapshot.eligible[name]) or cause for name, cause in causes.items()}
    return {name: cause for name, cause in causes.items() if cause and not snapshot.eligible[name].serves}


def _why_no_repository(host: HostState) -> str:
    if not host.repository_unusable:
        return ""
    trouble = shorten(host.offer_trouble, 400, placeholder=" …")
    return f"it cannot use ceph.repository ({trouble}); correct its url, suite or key_file"


def _why_no_admin_keyring(snapshot: CephSnapshot, host: HostState, version: str) -> str:
    """Why a host cannot get the admin keyring. Any release will do that can read the key's type."""
    available = _available_versions(host)
    key = snapshot.wanted.known(ADMIN_KEY) or ""
    if available is None or host.serves or type_of_key(key) != AES256K or AES256K in map(key_type_of, available):
        return ""
    cure = f"give the host Ceph {version}"
    return f"Ceph {listing(available) or 'there'} cannot use the administrator's {AES256K} key; {cure}"


def _why_no_daemon(snapshot: CephSnapshot, host: HostState, version: str) -> str:
    if (available := _available_versions(host)) is None:
        return ""
    pin = snapshot.wanted.cluster.release
    running = running_version(snapshot)
    fitting = [it for it in available if release_of(it) and major(it) == major(version) and (running or fits(it, pin))]
    if key_type_of(version) == AES256K:
        fitting = [it for it in fitting if key_type_of(it) == AES256K]
    if fitting:
        return ""
    if running:
        needed = f"the cluster runs {running}"
    elif pin:
        needed = f"ceph.release is {pin}"
    else:
        needed = f"the other hosts get {version}" if version else f"Moorage supports {SUPPORTED}"
    if host.version:
        return f"it has Ceph {upstream(host.version)}, and {needed}; install that there, or remove its Ceph packages"
    offers = f"Ceph {listing(available)}" if available else "no Ceph"
    trouble = f" ({host.offer_trouble})" if host.offer_trouble else ""
    cure = "give it a source that has that, as with ceph.repository, or use a system that ships it"
    return f"its sources offer {offers}{trouble}, and {needed}; {cure}"


def steps(snapshot: CephSnapshot, name: str, host: HostState, version: str) -> Iterator[Step]:
    if host.repository_stale:
        repository = repository_of(snapshot.wanted)
        change = host_call(remote_versions.set_repository, 600)(fsid=snapshot.fsid, repository=repository)
        action, summary = ("set", repository["url"]) if repository else ("remove", "it is no longer declared")
        blocked = _why_no_repository(host)
        yield step(name, OfSetup("repository"), action, summary, change, lane=PREPARING, blocked=blocked)
    if host.missing:
        own = upstream(host.version) or _chosen(snapshot, name, host, version)
        install = host_call(remote_versions.install, 3600)(fsid=snapshot.fsid, packages=host.missing, version=own)
        summary = listing(host.missing) + (f" of Ceph {own}" if own else "")
        yield step(name, OfSetup("packages"), "install", summary, install, lane=PREPARING)


def _chosen(snapshot: CephSnapshot, name: str, host: HostState, version: str) -> str:
    """The cluster's version, or else the newest of its release. A host without daemons takes what it can get."""
    offered = host.offered or []
    alike = [it for it in offered if major(it) == major(version)]
    if version in offered or not offered:
        return version
    return next(iter(alike or offered))


def release_mismatch(snapshot: CephSnapshot) -> str:
    """Why the release that the cluster runs is not the one that it should."""
    running = running_version(snapshot)
    pin = snapshot.wanted.cluster.release
    if not running or snapshot.orders.upgrade:
        return ""
    if not release_of(running):
        cure = f"upgrade it to {min(RELEASES)} by hand" if major(running) < min(RELEASES) else "use a newer Moorage"
        return f"it runs Ceph {running}, and Moorage supports {SUPPORTED}; {cure}"
    if fits(running, pin):
        return ""
    if numbers(pin) > numbers(running):
        return f"it runs Ceph {running}, and ceph.release is {pin}; go there with `moorage orch upgrade start {pin}`"
    return f"it runs Ceph {running}, and cannot go back to {pin}; correct ceph.release"

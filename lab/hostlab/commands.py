"""What each command does to the lab as a whole."""

import shutil
from collections.abc import Mapping, Sequence

from . import access, apt, cache, guest, machine, network, openstack, processes, repository, rootfs, servers, snapshots
from .layout import (
    ALL_HOSTS,
    CLIENT_KEY,
    DISK_SIZE,
    REPOSITORIES,
    SNAPSHOTS,
    STATE,
    SYSTEMS,
    Host,
    Image,
    existing_hosts,
)
from .system import LabError, remove_if_empty, say

DEFAULT_DISKS = 2
# Written once everything that the hosts share is in place.
STARTED = STATE / "started"


def up(count: int, disks: int | None, systems: Sequence[str], ceph: bool, ipv6: bool, cloud: bool) -> None:
    """`systems` are those of h1, h2 and so on. The last is that of all the rest."""
    _start()
    _refuse_other_disk_count(ALL_HOSTS[:count], disks)
    named = {host: systems[min(index, len(systems) - 1)] for index, host in enumerate(ALL_HOSTS[:count]) if systems}
    _refuse_other_system(named)
    for host in ALL_HOSTS[:count]:
        if not host.finished.exists():
            image = _image(named.get(host, SYSTEMS[0]), ceph, cloud)
            cache.ensure(image)
            machine.remove(host)
            machine.create(host, image, [DISK_SIZE] * (DEFAULT_DISKS if disks is None else disks), ipv6=ipv6)
    repository.serve(REPOSITORIES)
    hosts = existing_hosts()
    _boot(hosts)
    say(f"{', '.join(host.name for host in hosts)} ready. Try: ssh -F {access.SSH_CONFIG} h1")


def down() -> None:
    STARTED.unlink(missing_ok=True)
    servers.stop()
    for host in ALL_HOSTS:
        machine.remove(host)
    guest.remove()
    processes.kill_all()
    network.remove()
    access.withdraw()
    if STATE.exists():
        shutil.rmtree(STATE)
    remove_if_empty(STATE.parent)


def cut(names: Sequence[str]) -> None:
    for host in _named(names):
        machine.cut(host)


def boot(names: Sequence[str]) -> None:
    _boot(_named(names))


def reinstall(names: Sequence[str]) -> None:
    hosts = _named(names)
    for host in hosts:
        machine.reinstall(host)
    _boot(hosts)


def plug(names: Sequence[str]) -> None:
    for host in _named(names):
        print(machine.plug(host).node)


def offer_upgrade(names: Sequence[str]) -> None:
    """Each call adds the sources of one more release."""
    for host in _named(names):
        offered = machine.inside(host, "ls /etc/apt/sources.list.d").split()
        later = SYSTEMS[SYSTEMS.index(host.image.system) + 1 :]
        system = next((it for it in later if f"{it}.list" not in offered), None)
        if not system:
            raise LabError(f"{host.name} has the sources of {SYSTEMS[-1]}, and the lab has nothing newer.")
        cache.ensure(Image(system))
        machine.inside(host, f"echo '{rootfs.source_line(system)}' > /etc/apt/sources.list.d/{system}.list")


def prepare(systems: Sequence[str], ceph: bool, cloud: bool) -> None:
    apt.install_tools()
    if not _started():
        _discard_outdated()
    for system in systems:
        cache.ensure(_image(system, ceph, cloud))


def save(name: str) -> None:
    _named([])
    snapshots.save(name)


def restore(name: str) -> None:
    folder = snapshots.find(name)
    _start_afresh()
    # A cache that was discarded took the snapshots with it.
    hosts = snapshots.restore(snapshots.find(folder.name))
    repository.serve(REPOSITORIES)
    _boot(hosts)


def forget(name: str) -> None:
    shutil.rmtree(snapshots.find(name))


def start_guest(after_cut: bool, system: str) -> None:
    _start()
    access.publish(existing_hosts())
    if after_cut:
        guest.cut()
    guest.start(system)


def serve_cloud(stop: bool) -> None:
    if stop:
        servers.stop()
        return
    apt.install_tools(apt.TOOLS | {"nft": "nftables", "sysctl": "procps"})
    _start()
    cache.ensure(Image())
    repository.serve(REPOSITORIES)
    servers.start()
    say(f"each server that the cloud lab boots from {' or '.join(servers.IMAGES)} now gets a host")


def status() -> bool:
    """Print a line for each part, and tell whether all of them are up."""
    if not _started():
        print("half started: run `lab/hosts up` or `lab/hosts down`" if STATE.exists() else "down")
        return False
    hosts = existing_hosts()
    access.publish(hosts)
    states = [machine.state(host) for host in hosts]
    for host, state in zip(hosts, states, strict=True):
        disks = " ".join(str(disk.node) for disk in host.disks())
        print(f"{host.name:<4} {host.address}  {state:<11} {host.image.system:<8} {disks}".rstrip())
    print(f"apt repository: {'serving' if repository.serving() else 'stopped'}")
    return bool(hosts) and repository.serving() and all(state in machine.READY for state in states)


def _image(system: str, ceph: bool, cloud: bool) -> Image:
    """A cloud's hosts of another system can only hold its storage."""
    return Image(system, ceph, openstack=cloud and system == openstack.SYSTEM)


def _started() -> bool:
    # The state folder outlives a restart of the machine, and the network does not.
    return STARTED.exists() and network.exists()


def _start() -> None:
    apt.install_tools()
    if not _started():
        _start_afresh()
    elif any(map(cache.is_outdated, SYSTEMS)):
        say("this lab was built by other code than the present; `lab/hosts down` and `up` rebuild it")


def _discard_outdated() -> None:
    for system in filter(cache.is_outdated, SYSTEMS):
        shutil.rmtree(SNAPSHOTS, ignore_errors=True)
        cache.discard(system)


def _start_afresh() -> None:
    down()
    _discard_outdated()
    STATE.parent.mkdir(parents=True, exist_ok=True)
    STATE.mkdir(mode=0o700)
    access.make_key(CLIENT_KEY)
    network.create()
    STARTED.touch()


def _refuse_other_disk_count(hosts: Sequence[Host], disks: int | None) -> None:
    for host in hosts:
        if disks is not None and host.finished.exists() and len(host.disks()) != disks:
            raise LabError(
                f"{host.name} already exists, with {len(host.disks())} disks. "
                "Leave out --disks, or run `lab/hosts down` first."
            )


def _refuse_other_system(systems: Mapping[Host, str]) -> None:
    for host, system in systems.items():
        if host.finished.exists() and host.image.system != system:
            raise LabError(f"{host.name} already exists, and runs {host.image.system}. Run `lab/hosts down` first.")


def _boot(hosts: Sequence[Host]) -> None:
    access.publish(existing_hosts())
    for host in hosts:
        machine.start(host)
    for host in hosts:
        machine.wait_until_ready(host)


def _named(names: Sequence[str]) -> list[Host]:
    if not _started():
        raise LabError("the lab is not up. Run `lab/hosts up`.")
    hosts = {host.name: host for host in existing_hosts()}
    if unknown := [name for name in names if name not in hosts]:
        raise LabError(f"there is no host {', '.join(unknown)}. Choose from {', '.join(hosts)}.")
    return [hosts[name] for name in names]

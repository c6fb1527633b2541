"""The command line of `lab/hosts`."""

import argparse
import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator

from . import commands, openstack
from .layout import CACHE, MAX_DISKS, MAX_HOSTS, SYSTEMS
from .system import LabError, say, wait_for


def main() -> int:
    arguments = _parser().parse_args()
    try:
        if os.geteuid() != 0:
            raise LabError("namespaces and loop devices need root. Run it with sudo.")
        os.umask(0o022)  # Files written here become the hosts' system files.
        with _lock():
            return _dispatch(arguments)
    except (LabError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("interrupted. `lab/hosts up` and `lab/hosts down` both clean up.")
        return 130


def _dispatch(arguments: argparse.Namespace) -> int:
    match arguments.command:
        case "up":
            count = arguments.count or max(3, len(arguments.system))
            commands.up(count, arguments.disks, _chosen(arguments), arguments.ceph, arguments.ipv6, arguments.openstack)
        case "prepare":
            commands.prepare(_chosen(arguments) or SYSTEMS[:1], arguments.ceph, arguments.openstack)
        case "save":
            commands.save(arguments.name)
        case "restore":
            commands.restore(arguments.name)
        case "forget":
            commands.forget(arguments.name)
        case "down":
            commands.down()
        case "cut":
            commands.cut(arguments.hosts)
        case "boot":
            commands.boot(arguments.hosts)
        case "reinstall":
            commands.reinstall(arguments.hosts)
        case "plug":
            commands.plug(arguments.hosts)
        case "offer-upgrade":
            commands.offer_upgrade(arguments.hosts)
        case "guest":
            commands.start_guest(arguments.cut, arguments.system)
        case "servers":
            commands.serve_cloud(arguments.stop)
        case "status":
            return 0 if commands.status() else 3
    return 0


def _chosen(arguments: argparse.Namespace) -> list[str]:
    return arguments.system or [openstack.SYSTEM] * arguments.openstack


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab/hosts", description="Real test hosts on this machine. See docs/lab.md.")
    sub = parser.add_subparsers(dest="command", required=True)
    up = sub.add_parser("up", help="install what is needed, start the hosts and wait until they are ready")
    up.add_argument("--count", type=_between(1, MAX_HOSTS), metavar="N", help="hosts (default: 3)")
    up.add_argument("--disks", type=_between(0, MAX_DISKS), metavar="N", help="blank disks in each host (default: 2)")
    up.add_argument("--ipv6", action="store_true", help="give new hosts an IPv6 address too, and declare them by it")
    prepare = sub.add_parser("prepare", help="fill the cache, and start nothing")
    for command in (up, prepare):
        systems = f"{' or '.join(SYSTEMS)} (default: {SYSTEMS[0]}); a list gives those of h1, h2 and so on"
        command.add_argument("--system", type=_systems, default=[], metavar="NAME[,NAME…]", help=systems)
        command.add_argument("--ceph", action="store_true", help="with Ceph's packages installed")
        command.add_argument("--openstack", action="store_true", help=f"hosts of {openstack.SYSTEM}, fit for a cloud")
    for name, text in (
        ("save", "keep a snapshot of all hosts and their disks"),
        ("restore", "replace the lab with a snapshot, and boot it"),
        ("forget", "delete a snapshot"),
    ):
        sub.add_parser(name, help=text).add_argument("name", metavar="NAME")
    for name, text in (
        ("cut", "cut the power of hosts"),
        ("boot", "start hosts again and wait until they are ready"),
        ("reinstall", "give hosts a new system and host key, and leave their disks as they are"),
        ("plug", "give each host one more disk, and print its path"),
        ("offer-upgrade", "give hosts the apt sources of Debian's next release"),
    ):
        sub.add_parser(name, help=text).add_argument("hosts", nargs="+", metavar="HOST")
    guest = sub.add_parser("guest", help="start a host under QEMU, which has device-mapper and udev")
    guest.add_argument("--cut", action="store_true", help="cut its power first")
    guest.add_argument("--system", choices=SYSTEMS, default=SYSTEMS[0], help="its Debian release")
    servers = sub.add_parser("servers", help="from now on, start a host for each server of the cloud lab")
    servers.add_argument("--stop", action="store_true", help="end that, and remove those hosts")
    sub.add_parser("status", help="list the hosts; exit with 3 unless everything is up")
    sub.add_parser("down", help="remove the hosts, their disks and their network")
    return parser


def _systems(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in SYSTEMS]:
        raise argparse.ArgumentTypeError(f"there is no system {unknown[0]!r}; choose from {', '.join(SYSTEMS)}")
    return names


def _between(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"give a number from {low} to {high}")
        return int(text)

    return parse


@contextlib.contextmanager
def _lock() -> Iterator[None]:
    """One command at a time. The file is beside the cache because `down` removes everything else."""
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    with CACHE.with_suffix(".lock").open("w") as file:

        def taken() -> bool:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        if not taken():
            say("waiting for another lab/hosts command")
            wait_for(taken, 900, "another lab/hosts command to finish", "End it, then try again.")
        yield

"""One host: making it, switching it on and off, and removing it."""

import contextlib
import dataclasses
import json
import shlex
import shutil
import socket
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import access, cache, loops, network, openstack, processes, rootfs
from .layout import CLIENT_KEY, DISK_SIZE, LAYER_SIZE, MAX_DISKS, Host, Image, Loop
from .system import LabError, attempt, run, tail, wait_for, write_files

BOOT_SECONDS = 120
# A unit that fails is the business of whoever installed it.
READY = ("running", "degraded")
# Emptied in each host and refilled with its own disks, or lsblk would list the machine's.
BLOCK_FOLDERS = ("/sys/block", "/sys/class/block", "/sys/dev/block", "/sys/devices/virtual/block")

# Runs in a mount namespace of its own, so these mounts and nspawn's files in /run end with the host.
# nspawn ends with status 133 when the host asks to be rebooted.
MOUNT_AND_START = """
cd "$1"
mount -t ext4 -o noatime,nobarrier,noinit_itable "$2" layer
mount -t overlay -o "lowerdir=$3,upperdir=layer/upper,workdir=layer/work" overlay root
mount --bind "$4" netns
mount -t tmpfs tmpfs /run
set +e
while sh ./nspawn.sh; [ $? = 133 ]; do :; done
"""


def create(
    host: Host, image: Image, disks: Sequence[int], files: Mapping[str, str] | None = None, ipv6: bool = False
) -> None:
    """With disks of these sizes, and these files besides the usual ones."""
    for name in ("layer", "root"):
        (host.folder / name).mkdir(parents=True)
    write_files(host.folder, {"netns": "", "image.json": json.dumps(dataclasses.asdict(image))})
    if ipv6:
        (host.folder / "ipv6").touch()
    access.make_key(host.key)
    for index, size in enumerate(disks):
        loops.create(host.disk(index), size)
    _make_layer(host, files or {})
    host.finished.touch()


def reinstall(host: Host) -> None:
    """Give a host a new root file system and a new host key. It is left off, and its disks stay as they are."""
    cut(host)
    loops.wait_until_unmounted(host.layer)
    loops.remove(host.layer)
    for path in (host.layer.image, host.key, host.key.with_name(f"{host.key.name}.pub")):
        path.unlink()
    access.make_key(host.key)
    _make_layer(host, {})


def remove(host: Host) -> None:
    host.finished.unlink(missing_ok=True)
    cut(host)
    for loop in host.loops():
        loops.remove(loop)
    if host.folder.exists():
        shutil.rmtree(host.folder)


def running(host: Host) -> bool:
    return bool(processes.members(host.name))


def cut(host: Host) -> None:
    # The cable goes first: a host without power does not close its connections.
    network.unplug(host)
    processes.kill(host.name)


def start(host: Host, root: Path | None = None) -> None:
    """`root` takes the place of the folders of the host's image."""
    if running(host):
        return
    cut(host)  # One that shut itself down still has its cable and cgroups.
    loops.wait_until_unmounted(host.layer)
    network.plug(host)
    _write_nspawn_script(host)
    below = root or ":".join(map(str, cache.layers(host.image)))
    mounts = [host.folder, host.layer.node, below, network.path(network.namespace_of(host))]
    command = ["unshare", "--mount", "sh", "-ec", MOUNT_AND_START, "sh", *map(str, mounts)]
    settings = {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
    if host.image.openstack:
        # The kernel's network settings, which are those of the host's own namespace.
        settings["SYSTEMD_NSPAWN_API_VFS_WRITABLE"] = "network"
    processes.start(host.name, command, host.console, settings)


def wait_until_ready(host: Host) -> None:
    cure = f"See {host.console}; `lab/hosts down` and `up` give a fresh host."

    def ready() -> bool:
        if not running(host):
            raise LabError(f"{host.name} stopped while booting:\n{tail(host.console.read_text())}\n{cure}")
        return _listens(host) and state(host) in READY

    wait_for(ready, BOOT_SECONDS * (5 if host.image.openstack else 1), f"{host.name} to boot and answer over SSH", cure)


def state(host: Host) -> str:
    """`off`, `unreachable`, or what the host's systemd calls itself."""
    if not running(host):
        return "off"
    answer = attempt("ssh", "-F", access.SSH_CONFIG, host.name, "systemctl is-system-running", timeout=20)
    return answer.stdout.strip() or "unreachable"


def flush(host: Host) -> None:
    """Have the files behind a host's devices hold all that it has written."""
    if init := _init_of(host):
        run("sync", "--file-system", f"/proc/{init}/root")
    for loop in (*host.disks(), host.layer):
        run("sync", loop.node)


def plug(host: Host, size: int = DISK_SIZE) -> Loop:
    """Give a running host one more disk."""
    if len(host.disks()) == MAX_DISKS:
        raise LabError(f"{host.name} has {MAX_DISKS} disks, and no room for more.")
    loops.create(disk := host.disk(len(host.disks())), size)
    _write_nspawn_script(host)
    entries = f"/etc/tmpfiles.d/lab-{disk.name}.conf"
    whole = f"/mnt/{disk.sysfs.relative_to('/sys')}"
    showing = f"mount -t sysfs -o ro sysfs /mnt; mkdir {disk.sysfs}; mount --bind {whole} {disk.sysfs}"
    making = f"echo {shlex.quote(_disk_entries(disk))} > {entries}; systemd-tmpfiles --create --boot {entries}"
    inside(host, f"set -e; {showing}; umount /mnt; {making}")
    return disk


def inside(host: Host, command: str) -> str:
    if not (init := _init_of(host)):
        raise LabError(f"{host.name} is off. Run `lab/hosts boot {host.name}`.")
    return run("nsenter", f"--target={init}", "--mount", "--net", "--pid", "--uts", "sh", "-c", command)


def _init_of(host: Host) -> int | None:
    """It is the first systemd among the host's processes."""
    return next((pid for pid in processes.members(host.name) if _command(pid) == "systemd"), None)


def _command(pid: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()
    return ""


def _listens(host: Host) -> bool:
    try:
        socket.create_connection((host.address, 22), timeout=1).close()
    except OSError:
        return False
    return True


def _make_layer(host: Host, more: Mapping[str, str]) -> None:
    """The host's writable file system, holding at first only what sets it apart from the others."""
    seed = host.folder / "seed"
    files = {
        "etc/hostname": f"{host.name}\n",
        "etc/machine-id": f"{uuid.uuid4().hex}\n",
        "etc/ssh/lab_authorized_keys": access.public_key(CLIENT_KEY),
        "etc/ssh/ssh_host_ed25519_key.pub": access.public_key(host.key),
        "etc/tmpfiles.d/lab-disks.conf": "".join(map(_disk_entries, host.disks())),
    }
    if host.image.openstack:
        files["etc/apt/sources.list"] = f"{rootfs.source_line(openstack.REPOSITORY)}\n"
    write_files(seed / "upper", {**files, **more})
    shutil.copy(host.key, seed / "upper/etc/ssh")
    (seed / "work").mkdir()
    loops.create(host.layer, LAYER_SIZE)
    run("mkfs.ext4", "-q", "-m", "0", "-E", "lazy_itable_init=1,lazy_journal_init=1", "-d", seed, host.layer.node)
    shutil.rmtree(seed)


def _disk_entries(disk: Loop) -> str:
    """What the kernel and udev would provide. The `!` limits it to boot, so a later chown of the node lasts."""
    numbers = (disk.sysfs / "dev").read_text().strip()
    target = disk.sysfs.relative_to("/sys")
    return (
        f"b! {disk.node} 0660 root disk - {numbers}\n"
        f"L! /sys/block/{disk.name} - - - - ../{target}\n"
        f"L! /sys/class/block/{disk.name} - - - - ../../{target}\n"
        f"L! /sys/dev/block/{numbers} - - - - ../../{target}\n"
    )


def _write_nspawn_script(host: Host) -> None:
    """It is read anew at each reboot, when the host may have more disks."""
    write_files(host.folder, {"nspawn.sh": f"exec {shlex.join(_nspawn(host))}\n"})


def _nspawn(host: Host) -> list[str]:
    # nspawn's defaults keep /sys and the kernel's settings read-only, and withhold the clock and modules.
    return [
        "systemd-nspawn",
        "--boot",
        f"--directory={host.folder / 'root'}",
        f"--machine={host.name}",
        f"--network-namespace-path={host.folder / 'netns'}",
        # For virtual addresses. It reaches only the host's own network namespace.
        "--capability=CAP_NET_ADMIN",
        "--register=no",
        "--keep-unit",
        "--settings=no",
        "--resolv-conf=off",
        "--timezone=off",
        "--link-journal=no",
        "--console=read-only",
        *(f"--tmpfs={folder}" for folder in BLOCK_FOLDERS),
        *(f"--bind-ro={disk.sysfs}" for disk in host.disks()),
    ]

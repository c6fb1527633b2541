"""The read-only folders that all hosts of one system share."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import apt
from .layout import ALL_HOSTS, REPOSITORY_ADDRESS
from .system import run, write_files

# udevd never runs, but ceph-volume calls udevadm without depending on it.
PACKAGES = (
    *("dbus", "iproute2", "mount", "openssh-server", "passwd", "procps", "python3"),
    *("sudo", "systemd", "systemd-sysv", "udev"),
)
USERS = ("ops", "guest")

DPKG_SETTINGS = """\
force-unsafe-io
path-exclude=/usr/share/doc/*
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
"""

FILES = {
    "etc/apt/apt.conf.d/50lab": 'Acquire::Languages "none";\n',
    "etc/hosts": "127.0.0.1 localhost\n" + "".join(f"{host.address} {host.name}\n" for host in ALL_HOSTS),
    # Nothing listens there, so that looking up an unknown name fails at once.
    "etc/resolv.conf": "nameserver 127.0.0.1\n",
    "etc/ssh/sshd_config.d/lab.conf": (
        "HostKey /etc/ssh/ssh_host_ed25519_key\n"
        "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab_authorized_keys\n"
        "PasswordAuthentication no\n"
    ),
    "etc/tmpfiles.d/lab-fuse.conf": "c! /dev/fuse 0666 root root - 10:229\n",
    "etc/sudoers.d/ops": "ops ALL=(ALL:ALL) NOPASSWD: ALL\n",
}

# These would act on the kernel or on hardware, which belong to the machine. Some come with Ceph's dependencies.
MACHINE_UNITS = (
    "blk-availability.service",
    "dm-event.socket",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "lvm2-lvmpolld.socket",
    "lvm2-monitor.service",
    "nvmefc-boot-connections.service",
    "nvmf-autoconnect.service",
    "smartmontools.service",
    "systemd-binfmt.service",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-sysctl.service",
    "systemd-timesyncd.service",
    "systemd-udev-trigger.service",
    "systemd-udevd.service",
    "systemd-udev-load-credentials.service",
)
# These would take apt's lock in the middle of a test, or wait at a console that nobody has.
IDLE_UNITS = ("apt-daily.timer", "apt-daily-upgrade.timer", "console-getty.service", "dpkg-db-backup.timer")


# In namespaces that end with this process, an interrupted build leaves no mount and no process.
_CONTAINED = ("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child")

# The packages come from a folder, and nothing that apt learns of it stays in the layer.
_INSTALL = """
cd "$1"
mount -t overlay -o "lowerdir=$2,upperdir=upper,workdir=work" overlay root
mount -t proc proc root/proc
mount --rbind /dev root/dev
for folder in run var/lib/apt/lists var/cache/apt; do mount -t tmpfs tmpfs root/$folder; done
mkdir root/run/packages
mount --bind "$3" root/run/packages
echo 'deb [trusted=yes] file:/run/packages ./' > root/run/sources.list
printf '#!/bin/sh\\nexit 101\\n' > root/usr/sbin/policy-rc.d
chmod +x root/usr/sbin/policy-rc.d
shift 3
chroot root apt-get -oDir::Etc::SourceList=/run/sources.list update
chroot root apt-get -oDir::Etc::SourceList=/run/sources.list install --yes --no-install-recommends "$@"
rm root/usr/sbin/policy-rc.d
# Ceph's manager may not write there, and would compile its modules at each start.
chroot root python3 -m compileall -qq /usr/share/ceph/mgr
"""


def source_line(system: str) -> str:
    """How a host names the lab's repository of a system."""
    return f"deb [trusted=yes] http://{REPOSITORY_ADDRESS}/{system}/ ./"


def build(root: Path, system: str, source: str, more: tuple[str, ...] = ()) -> None:
    bootstrap(root, source, system, (*PACKAGES, *more))
    write_files(root, FILES | {"etc/apt/sources.list": f"{source_line(system)}\n"})
    (root / "etc/sudoers.d/ops").chmod(0o440)
    for unit in MACHINE_UNITS + IDLE_UNITS:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    for user in USERS:
        run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", user)
    # Each host brings its own keys, and the machine's proxy settings mean nothing in the lab.
    for path in [*root.glob("etc/ssh/ssh_host_*"), *root.glob("etc/apt/apt.conf.d/99mmdebstrap")]:
        path.unlink()


def add_layer(layer: Path, below: Sequence[Path], repository: Path, packages: Sequence[str]) -> None:
    """Make `layer` hold what installing these packages adds to the folders below it."""
    root = ":".join(map(str, below))
    scratch = layer.with_name("scratch")
    for folder in (layer, scratch):
        shutil.rmtree(folder, ignore_errors=True)
    for name in ("upper", "work", "root"):
        (scratch / name).mkdir(parents=True)
    run(*_CONTAINED, "sh", "-ec", _INSTALL, "sh", scratch, root, repository, *packages, timeout=1800, cure=apt.CURE)
    (scratch / "upper").rename(layer)
    shutil.rmtree(scratch)


def disable_units(layer: Path) -> None:
    """So that what a layer installed does not start, unconfigured, on every host that is made from it."""
    shutil.rmtree(layer / "etc/systemd/system/multi-user.target.wants")
    for link in layer.glob("etc/rc[2-5].d/S*"):
        link.rename(link.with_name(f"K{link.name[1:]}"))


def bootstrap(root: Path, source: str, suite: str, packages: tuple[str, ...]) -> None:
    write_files(root.parent, {"apt.conf": apt.download_settings(), "dpkg.cfg": DPKG_SETTINGS})
    options = [
        "--mode=root",
        "--variant=apt",
        f"--include={','.join(packages)}",
        f"--aptopt={root.parent / 'apt.conf'}",
        f"--dpkgopt={root.parent / 'dpkg.cfg'}",
    ]
    run(*_CONTAINED, "mmdebstrap", *options, suite, root, source, timeout=900, cure=apt.CURE)
    for name in ("apt.conf", "dpkg.cfg"):
        (root.parent / name).unlink()

"""The read-only root folder that all hosts share."""

from pathlib import Path

from . import apt
from .layout import ALL_HOSTS, REPOSITORY_ADDRESS
from .system import run, write_files

# udevd never runs, but ceph-volume calls udevadm without depending on it.
PACKAGES = ("dbus", "iproute2", "openssh-server", "procps", "python3", "sudo", "systemd", "systemd-sysv", "udev")
USERS = ("ops", "guest")

DPKG_SETTINGS = """\
force-unsafe-io
path-exclude=/usr/share/doc/*
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
"""

FILES = {
    "etc/apt/sources.list": f"deb [trusted=yes] http://{REPOSITORY_ADDRESS}/ ./\n",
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
)
# These would take apt's lock in the middle of a test, or wait at a console that nobody has.
IDLE_UNITS = ("apt-daily.timer", "apt-daily-upgrade.timer", "console-getty.service", "dpkg-db-backup.timer")


def build(root: Path, source: str, more: tuple[str, ...] = ()) -> None:
    bootstrap(root, source, apt.SUITE, (*PACKAGES, *more))
    write_files(root, FILES)
    (root / "etc/sudoers.d/ops").chmod(0o440)
    for unit in MACHINE_UNITS + IDLE_UNITS:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    for user in USERS:
        run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", user)
    # Each host brings its own keys, and the machine's proxy settings mean nothing in the lab.
    for path in [*root.glob("etc/ssh/ssh_host_*"), *root.glob("etc/apt/apt.conf.d/99mmdebstrap")]:
        path.unlink()


def bootstrap(root: Path, source: str, suite: str, packages: tuple[str, ...]) -> None:
    write_files(root.parent, {"apt.conf": apt.download_settings(), "dpkg.cfg": DPKG_SETTINGS})
    # In namespaces that end with this process, an interrupted build leaves no mount and no process.
    contained = ["setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]
    options = [
        "--mode=root",
        "--variant=apt",
        f"--include={','.join(packages)}",
        f"--aptopt={root.parent / 'apt.conf'}",
        f"--dpkgopt={root.parent / 'dpkg.cfg'}",
    ]
    run(*contained, "mmdebstrap", *options, suite, root, source, timeout=900, cure=apt.CURE)
    for name in ("apt.conf", "dpkg.cfg"):
        (root.parent / name).unlink()

"""A host under QEMU, with a kernel of its own, and so with device-mapper and udev. It is emulated, and slow."""

import hashlib
import shutil
from pathlib import Path

from . import access, apt, loops, processes, rootfs
from .layout import CACHE, CLIENT_KEY, DISK_SIZE, PUBLISHED, STATE, Loop
from .system import LabError, attempt, run, say, tail, wait_for, write_files

NAME, PORT, DISKS = "guest", 22213, 5
BUILT, FOLDER = CACHE.with_name("guest"), STATE / NAME
PACKAGES = (
    *rootfs.PACKAGES,
    *("linux-image-cloud-amd64", "tiny-initramfs", "kmod", "lvm2", "cryptsetup-bin", "xfsprogs", "gdisk"),
    *("ceph-mon", "ceph-mgr", "ceph-osd"),
)
# QEMU's own network, which with `restrict` leads nowhere.
ADDRESS = "10.0.2.15"
FILES = {
    "etc/hostname": f"{NAME}\n",
    "etc/hosts": f"127.0.0.1 localhost\n{ADDRESS} {NAME}\n",
    "etc/resolv.conf": rootfs.FILES["etc/resolv.conf"],
    "etc/apt/sources.list": "",
    "etc/ssh/sshd_config.d/lab.conf": rootfs.FILES["etc/ssh/sshd_config.d/lab.conf"],
    "etc/systemd/network/lab.network": f"[Match]\nType=ether\n[Network]\nAddress={ADDRESS}/24\n",
}


def _disks() -> list[Loop]:
    return [Loop(400 + index, FOLDER / f"disk{index}.img") for index in range(DISKS)]


def _build() -> None:
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    if (BUILT / "recipe").exists() and (BUILT / "recipe").read_text() == recipe:
        return
    say("building the guest's root folder (about two minutes, once)")
    shutil.rmtree(BUILT, ignore_errors=True)
    BUILT.mkdir(parents=True)
    rootfs.bootstrap(root := BUILT / "root", apt.source("bookworm"), "bookworm", PACKAGES)
    write_files(root, FILES)
    (kernel,) = root.glob("boot/vmlinuz-*")
    early = "mktirfs -o /boot/early.img -m no -M no --include-modules=virtio_pci,virtio_blk"
    inside = f'mount -t proc proc /proc && {early} "$1" && systemctl enable systemd-networkd'
    run("unshare", "--mount", "chroot", root, "sh", "-c", inside, "sh", kernel.name.removeprefix("vmlinuz-"))
    for unit in (*rootfs.IDLE_UNITS, "smartmontools.service", "nvmf-autoconnect.service", "e2scrub_reap.service"):
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    (BUILT / "recipe").write_text(recipe)


def _create() -> None:
    remove()
    _build()
    FOLDER.mkdir()
    root = BUILT / "root"
    write_files(root, {"etc/ssh/lab_authorized_keys": access.public_key(CLIENT_KEY)})
    run("mkfs.ext4", "-q", "-d", root, FOLDER / "root.img", "20G", timeout=600)
    for disk in _disks():
        loops.create(disk, DISK_SIZE)
    known = f"{NAME} {(root / 'etc/ssh/ssh_host_ed25519_key.pub').read_text()}"
    write_files(FOLDER, {"known_hosts": known, "finished": ""})


def start(system: str) -> None:
    apt.install_tools({"qemu-system-x86_64": "qemu-system-x86"})
    if not (FOLDER / "finished").exists():
        _create()
    if not processes.members(NAME):
        processes.start(NAME, _qemu(), FOLDER / "qemu.log")
    route = f"HostName 127.0.0.1\n    Port {PORT}\n    HostKeyAlias {NAME}\n    ConnectTimeout 60"
    settings = access.client_settings(FOLDER / "known_hosts")
    host = f"{{addresses: {{public: {ADDRESS}}}, ssh: {{config: guest_ssh_config}}}}"
    files = {"guest_ssh_config": f"Host {NAME}\n    {route}\n{settings}", "guest.yaml": f"hosts:\n  {NAME}: {host}\n"}
    write_files(PUBLISHED, files)
    wait_for(_ready, 900, "the guest to boot and answer over SSH", f"See {FOLDER / 'console.log'}.")


def _ready() -> bool:
    if not processes.members(NAME):
        raise LabError(f"QEMU has ended:\n{tail((FOLDER / 'qemu.log').read_text())}")
    return not attempt("ssh", "-F", PUBLISHED / "guest_ssh_config", NAME, "sleep 1", timeout=90).returncode


def _qemu() -> list[str]:
    boot = BUILT / "root/boot"
    drives = [(FOLDER / "root.img", "root"), *((disk.node, f"disk{index}") for index, disk in enumerate(_disks()))]
    words = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "4G", "-display", "none"]
    words += ["-kernel", str(next(boot.glob("vmlinuz-*"))), "-initrd", str(boot / "early.img")]
    words += ["-append", "root=/dev/vda rw console=ttyS0 mitigations=off", "-serial", f"file:{FOLDER / 'console.log'}"]
    words += ["-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{PORT}-{ADDRESS}:22"]
    for path, serial in drives:
        words += ["-drive", f"file={path},format=raw,if=none,cache=unsafe,id={serial}"]
        words += ["-device", f"virtio-blk-pci,drive={serial},serial={serial}"]
    return words


def cut() -> None:
    processes.kill(NAME)


def remove() -> None:
    cut()
    for disk in _disks():
        loops.remove(disk)
    shutil.rmtree(FOLDER, ignore_errors=True)

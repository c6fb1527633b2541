"""A host under QEMU, with a kernel of its own, and so with device-mapper and udev. It is emulated, and slow."""

import hashlib
import shutil
from pathlib import Path

from . import access, apt, loops, processes, rootfs
from .layout import CACHE, CLIENT_KEY, DISK_SIZE, GIB, PUBLISHED, STATE, Loop
from .system import LabError, attempt, run, say, tail, wait_for, write_files

NAME, PORT = "guest", 22213
SHARED = "guest-shared"
BUILT, FOLDER = CACHE.with_name("guest"), STATE / NAME
PACKAGES = (
    *rootfs.PACKAGES,
    # The cloud kernel has no USB.
    *("linux-image-amd64", "tiny-initramfs", "kmod", "mount"),
    *("lvm2", "cryptsetup-bin", "xfsprogs", "gdisk", "multipath-tools"),
    *("ceph-base", "ceph-mon", "ceph-mgr", "ceph-osd"),
)
# QEMU's own network, which with `restrict` leads nowhere.
ADDRESS = "10.0.2.15"
FILES = {
    "etc/hostname": f"{NAME}\n",
    "etc/hosts": f"127.0.0.1 localhost\n{ADDRESS} {NAME}\n",
    "etc/resolv.conf": rootfs.FILES["etc/resolv.conf"],
    "etc/apt/sources.list": "",
    "etc/multipath.conf": "defaults {\n  find_multipaths yes\n  user_friendly_names yes\n}\n",
    "etc/ssh/sshd_config.d/lab.conf": rootfs.FILES["etc/ssh/sshd_config.d/lab.conf"],
    "etc/systemd/network/lab.network": f"[Match]\nType=ether\n[Network]\nAddress={ADDRESS}/24\n",
}
_SETUP = """
set -e
mount -t proc proc /proc
mktirfs -o /boot/early.img -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 "$1"
systemctl enable systemd-networkd
# The manager may not write there, and would compile its modules at each start.
python3 -m compileall -qq /usr/share/ceph/mgr
# Each generator runs whenever a unit is enabled.
mkdir -p /etc/systemd/system-generators
for name in $(ls /lib/systemd/system-generators | grep -v fstab); do
  ln -s /dev/null /etc/systemd/system-generators/$name
done
"""
_KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 8250.nr_uarts=1 mitigations=off init_on_alloc=0 audit=0 apparmor=0 norandmaps"
)
_MASKED = (
    *rootfs.IDLE_UNITS,
    *("smartmontools.service", "nvmf-autoconnect.service", "nvmefc-boot-connections.service"),
    *("e2scrub_reap.service", "e2scrub_all.timer", "xfs_healer_start.service", "xfs_scrub_all.timer", "fstrim.timer"),
    *("getty.target", "systemd-logind.service", "modprobe@drm.service", "modprobe@efi_pstore.service"),
    *("ldconfig.service", "systemd-hwdb-update.service", "systemd-journal-catalog-update.service"),
)

PLAIN = ("disk0", "disk1", "disk2", "disk3", "disk4")
"""Virtio disks with these serial numbers, which the guest calls vdb to vdf."""
NAMELESS = ("nameless0", "nameless1")
"""Virtio disks with no serial number, vdg and vdh. They change places at every boot, as a cloud's may."""
TWO_PATHS = {"san0": "0x5000c50000000001", "san1": "0x5000c50000000002"}
"""SCSI disks, by their WWNs. Each hangs on two controllers."""
BAY, STICK = "bay", "stick"
"""A SCSI disk that calls itself removable, and a disk on USB."""
_DISKS = {
    name: Loop(400 + index, FOLDER / f"{name}.img")
    for index, name in enumerate((*PLAIN, *NAMELESS, *TWO_PATHS, BAY, STICK))
}
# Large enough for the copy of BlueStore's label at 10 GiB.
_LARGER = 12 * GIB


def build(system: str) -> Path:
    """The root folder, which is kept until its recipe changes."""
    built = BUILT / system
    root, stamp = built / "root", built / "recipe"
    recipe = hashlib.sha256(repr((PACKAGES, FILES, _SETUP, _MASKED)).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == recipe:
        return root
    say(f"building the guest's root folder for {system} (about three minutes, once)")
    shutil.rmtree(built, ignore_errors=True)
    built.mkdir(parents=True)
    rootfs.bootstrap(root, apt.source(system), system, PACKAGES)
    write_files(root, FILES)
    (kernel,) = root.glob("boot/vmlinuz-*")
    run("unshare", "--mount", "chroot", root, "sh", "-c", _SETUP, "sh", kernel.name.removeprefix("vmlinuz-"))
    for unit in _MASKED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    stamp.write_text(recipe)
    return root


def _create(system: str) -> None:
    remove()
    root = build(system)
    FOLDER.mkdir()
    write_files(root, {"etc/ssh/lab_authorized_keys": access.public_key(CLIENT_KEY)})
    run("mkfs.ext4", "-q", "-d", root, FOLDER / "root.img", "20G", timeout=600)
    for name, disk in _DISKS.items():
        loops.create(disk, DISK_SIZE if name in PLAIN else _LARGER)
    known = f"{NAME} {(root / 'etc/ssh/ssh_host_ed25519_key.pub').read_text()}"
    write_files(FOLDER, {"known_hosts": known, "boots": "0", "finished": system})


def start(system: str) -> None:
    apt.install_tools({"qemu-system-x86_64": "qemu-system-x86"})
    if not (FOLDER / "finished").exists():
        _create(system)
    if (existing := (FOLDER / "finished").read_text()) != system:
        raise LabError(f"the guest runs {existing}. Pass `--system {existing}`, or run `lab/hosts down` first.")
    if not processes.members(NAME):
        boots = int((FOLDER / "boots").read_text())
        write_files(FOLDER, {"boots": str(boots + 1)})
        processes.start(NAME, [*_machine(system), *_storage(boots)], FOLDER / "qemu.log")
    route = f"HostName 127.0.0.1\n    Port {PORT}\n    HostKeyAlias {NAME}\n    ConnectTimeout 60"
    settings = access.client_settings(FOLDER / "known_hosts")
    # A login takes seconds, so the commands for this name share one.
    shared = f"Host {SHARED}\n    ControlMaster auto\n    ControlPath {FOLDER / 'ssh'}\n    ControlPersist 10m\n"
    host = f"{{addresses: {{public: {ADDRESS}}}, ssh: {{config: guest_ssh_config}}}}"
    config = f"{shared}Host {NAME} {SHARED}\n    {route}\n{settings}"
    write_files(PUBLISHED, {"guest_ssh_config": config, "guest.yaml": f"hosts:\n  {NAME}: {host}\n"})
    wait_for(_ready, 900, "the guest to boot and answer over SSH", f"See {FOLDER / 'console.log'}.")


def _ready() -> bool:
    if not processes.members(NAME):
        raise LabError(f"QEMU has ended:\n{tail((FOLDER / 'qemu.log').read_text())}")
    settled = "udevadm settle --timeout=60"
    return not attempt("ssh", "-F", PUBLISHED / "guest_ssh_config", NAME, settled, timeout=90).returncode


def _machine(system: str) -> list[str]:
    boot = BUILT / system / "root/boot"
    # Programs choose a newer processor's ways to copy memory, which are slow to emulate.
    words = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere", "-smp", "2", "-m", "4G", "-display", "none"]
    words += ["-kernel", str(next(boot.glob("vmlinuz-*"))), "-initrd", str(boot / "early.img"), "-vga", "none"]
    words += ["-append", _KERNEL_OPTIONS, "-serial", f"file:{FOLDER / 'console.log'}"]
    return [*words, "-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{PORT}-{ADDRESS}:22"]


def _storage(boots: int) -> list[str]:
    words = _attached(FOLDER / "root.img", "root", "virtio-blk-pci,serial=root")
    for name in PLAIN:
        words += _attached(_DISKS[name].node, name, f"virtio-blk-pci,serial={name}")
    for name in reversed(NAMELESS) if boots % 2 else NAMELESS:
        words += _attached(_DISKS[name].node, name, "virtio-blk-pci")
    for controller in ("left", "right"):
        words += ["-device", f"virtio-scsi-pci,id={controller}"]
        for name, wwn in TWO_PATHS.items():
            device = f"scsi-hd,bus={controller}.0,wwn={wwn},serial={name},product=SAN"
            words += _attached(_DISKS[name].node, f"{name}-{controller}", device)
    words += _attached(_DISKS[BAY].node, BAY, f"scsi-hd,bus=left.0,removable=on,serial={BAY},product=BAY")
    words += ["-device", "qemu-xhci"]
    return words + _attached(_DISKS[STICK].node, STICK, f"usb-storage,serial={STICK}")


def _attached(path: Path, name: str, device: str) -> list[str]:
    # QEMU's lock would keep a disk from its second path.
    drive = f"file={path},format=raw,if=none,cache=unsafe,discard=unmap,file.locking=off,id={name}"
    return ["-drive", drive, "-device", f"{device},drive={name}"]


def cut() -> None:
    processes.kill(NAME)


def remove() -> None:
    cut()
    for disk in _DISKS.values():
        loops.remove(disk)
    shutil.rmtree(FOLDER, ignore_errors=True)

"""A disk image of 32 MB for a cloud's guests: Debian's cloud kernel and BusyBox, which serves a few pages over HTTP."""

import hashlib
import lzma
import shutil
import tempfile
from pathlib import Path

from . import apt
from .system import run, write_files

PACKAGES = ("linux-image-cloud-amd64", "busybox-static")
TOOLS = {"syslinux": "syslinux", "mcopy": "mtools", "mkfs.vfat": "dosfstools"}
# In the order of loading. One that is built into the kernel has no file.
MODULES = (
    *("virtio", "virtio_ring", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "virtio_blk"),
    *("failover", "net_failover", "dimlib", "virtio_net", "button", "evdev"),
)
KIBIBYTES = 32 * 1024

# Open vSwitch in userspace passes unfinished checksums on, so the guest finishes its own.
_INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for name in {" ".join(MODULES)}; do
  [ $name = virtio_net ] && options="csum=0 gso=0" || options=
  [ -e /modules/$name.ko ] && insmod /modules/$name.ko $options
done
acpid -l /dev/null -p /acpid.pid
ip link set lo up
ip link set eth0 up
udhcpc -i eth0 -O mtu -O staticroutes -T 1 -A 1 -b -s /bin/leased
httpd -h /www
echo "The guest is up"
while :; do sleep 3600; done
"""
_LEASED = """#!/bin/sh
[ "$1" = bound ] || exit 0
ip link set "$interface" mtu "${mtu:-1500}"
ip address add "$ip/$mask" dev "$interface"
# The metadata address is reached only by the route that the cloud gives for it.
ip route add unreachable 169.254.0.0/16
set -- ${staticroutes:-${router:+default $router}}
while [ $# -gt 1 ]; do ip route add "$1" via "$2"; shift 2; done
"""
_PAGE = "#!/bin/sh\necho Content-Type: text/plain\necho\n"
PROGRAMS = {
    "init": _INIT,
    "bin/leased": _LEASED,
    "etc/acpi/PWRF/00000080": "#!/bin/sh\npoweroff -f\n",
    "www/cgi-bin/uuid": f"{_PAGE}cat /sys/class/dmi/id/product_uuid\n",
    "www/cgi-bin/boot": f"{_PAGE}cat /proc/sys/kernel/random/boot_id\n",
    "www/cgi-bin/fetch": f'{_PAGE}timeout 10 wget -q -O - "http://$QUERY_STRING" 2>&1\n',
}
_BOOT = """SERIAL 0 115200
DEFAULT linux
LABEL linux
KERNEL vmlinuz
APPEND initrd=initrd console=ttyS0 quiet mitigations=off no_timer_check
"""


def ensure(image: Path, repository: Path) -> None:
    stamp = image.with_suffix(".recipe")
    recipe = hashlib.sha256(repr((PROGRAMS, _BOOT, KIBIBYTES)).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == recipe:
        return
    apt.install_tools(TOOLS)
    with tempfile.TemporaryDirectory() as scratch:
        _build(Path(scratch), repository)
        shutil.move(Path(scratch, "image"), image)
    stamp.write_text(recipe)


def _build(scratch: Path, repository: Path) -> None:
    unpacked, root, image = scratch / "unpacked", scratch / "root", scratch / "image"
    for package in (*repository.glob("linux-image-[0-9]*.deb"), repository / "busybox-static.deb"):
        run("dpkg-deb", "--extract", package, unpacked, timeout=300)
    _fill(root, unpacked)
    run("env", "--chdir", root, "sh", "-c", "find . | bin/busybox cpio -o -H newc > ../initrd")
    write_files(scratch, {"syslinux.cfg": _BOOT})
    shutil.copy(next(unpacked.glob("boot/vmlinuz-*")), scratch / "vmlinuz")
    run("mkfs.vfat", "-C", image, str(KIBIBYTES))
    run("mcopy", "-i", image, *(scratch / name for name in ("vmlinuz", "initrd", "syslinux.cfg")), "::")
    run("syslinux", "--install", image)


def _fill(root: Path, unpacked: Path) -> None:
    write_files(root, PROGRAMS)
    for name in PROGRAMS:
        (root / name).chmod(0o755)
    for name in ("proc", "sys", "dev", "modules"):
        (root / name).mkdir()
    shutil.copy(unpacked / "usr/bin/busybox", root / "bin")
    for file in unpacked.rglob("*.ko.xz"):
        if file.name.removesuffix(".ko.xz") in MODULES:
            (root / "modules" / file.stem).write_bytes(lzma.decompress(file.read_bytes()))

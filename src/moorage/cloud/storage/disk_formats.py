"""Which format a disk image is in, and its conversion to one that a cloud accepts."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from moorage.base.errors import listing, refusal
from moorage.cloud import deadline
from moorage.cloud.core import transfer
from moorage.cloud.core.transfer import Source
from moorage.cloud.errors import Failed

_MAGIC = (
    (0, b"QFI\xfb", "qcow2"),
    (0, b"vhdxfile", "vhdx"),
    (0, b"conectix", "vhd"),
    (0, b"KDMV", "vmdk"),
    (0, b"# Disk DescriptorFile", "vmdk"),
    (0x40, b"\x7f\x10\xda\xbe", "vdi"),
    (0x8001, b"CD001", "iso"),
)
_PACKED = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\x00": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
# What qemu-img calls each format that it can write, the most wanted first.
_QEMU = {"qcow2": "qcow2", "raw": "raw", "vhd": "vpc", "vmdk": "vmdk", "vdi": "vdi", "vhdx": "vhdx"}


def detect(source: Source) -> str:
    """The image's format, read from its bytes, since a name such as `.img` says nothing."""
    head = source.read(0, 0x8006)
    if not head:
        raise refusal(f"{source.name} is empty", "give a disk image")
    for magic, packer in _PACKED.items():
        if head.startswith(magic):
            raise refusal(f"{source.name} is packed with {packer}", "unpack it first")
    for offset, magic, name in _MAGIC:
        if head.startswith(magic, offset):
            return name
    # A VHD of fixed size is raw data with a footer.
    return "vhd" if source.read(max(source.size - 512, 0), 8) == b"conectix" else "raw"


def choose(found: str, preferred: str, accepted: Collection[str]) -> str:
    """The format to upload in. An empty `accepted` means that the cloud did not say."""
    if preferred and (found in _QEMU or found == preferred):
        return preferred
    if not accepted or found in accepted:
        return found
    if fitting := [name for name in _QEMU if name in accepted and (found in _QEMU or name == "raw")]:
        return fitting[0]
    raise refusal(f"the image is {found}, and the cloud takes only {listing(sorted(accepted))}", "convert it first")


@contextlib.contextmanager
def converted(source: Source, found: str, wanted: str) -> Iterator[Source]:
    if found == wanted or (found, wanted) == ("iso", "raw"):
        yield source
        return
    if wanted not in _QEMU or found not in _QEMU:
        raise refusal(
            f"{source.name} is {found}, which cannot be converted to {wanted}", f"give a file that is {wanted}"
        )
    if not shutil.which("qemu-img"):
        raise refusal(f"{source.name} must be converted from {found} to {wanted}", "install qemu-img (qemu-utils)")
    with tempfile.TemporaryDirectory(prefix="moorage-") as folder:
        if (path := source.path) is None:
            transfer.save(source.chunks(), path := Path(folder, "source"))
        _check_self_contained(source.name, path.absolute(), _QEMU[found])
        _qemu_img(source.name, "convert", "-f", _QEMU[found], "-O", _QEMU[wanted], path.absolute(), f"{folder}/image")
        with transfer.opened(f"{folder}/image") as result:
            yield result


def _check_self_contained(name: str, path: Path, api: str) -> None:
    """Refuse an image that names other files of this machine, since converting it would upload their content."""
    info = json.loads(_qemu_img(name, "info", "-f", api, "--output=json", path))
    details = info.get("format-specific", {}).get("data", {})
    named = [
        info.get("backing-filename"),
        details.get("data-file"),
        *(e["filename"] for e in details.get("extents", ())),
    ]
    if others := [file for file in named if file and file != str(path)]:
        raise refusal(f"{name} depends on {others[0]}", "if you trust it, join them with `qemu-img convert`")


def _qemu_img(name: str, *arguments: str | Path) -> str:
    what = f"qemu-img to convert {name}"
    try:
        done = subprocess.run(
            ["qemu-img", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
            timeout=deadline.remaining(what),
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise deadline.passed(what) from None
    if done.returncode:
        raise Failed(f"cannot convert {name}: {done.stderr.strip()[-500:]}")
    return done.stdout

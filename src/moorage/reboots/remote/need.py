"""Whether a host runs anything that has been replaced since it booted."""

from __future__ import annotations

import glob
import os
from contextlib import suppress

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.package_manager import listed
from moorage.hosts.remote.packages import find_manager

_FLAG = "/run/reboot-required"
_KERNELS = ("/boot/vmlinu[xz]-*", "/usr/lib/modules/*/vmlinuz")
_FIRMWARE = ("intel-microcode", "amd64-microcode", "microcode_ctl", "linux-firmware")
_PACKAGED = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/")
_DELETED = " (deleted)"
_START_TIME = 19


def why_needed(context: Context) -> str:
    """Why the host needs a reboot, or nothing."""
    if os.path.exists(_FLAG):
        return f"{_FLAG} exists"
    booted = _booted_at()
    if any(os.lstat(path).st_ctime > booted for pattern in _KERNELS for path in glob.glob(pattern)):
        return "a kernel was installed since it booted"
    manager = find_manager()
    unpacked = manager.unpacked_at(_FIRMWARE) if manager else {}
    if firmware := sorted(name for name, moment in unpacked.items() if moment > booted):
        return f"{listed(firmware)} was installed since it booted"
    if replaced := sorted({name for process in _processes() for name in replaced_in(_text(f"{process}/maps"))}):
        return f"processes still run the old {listed(replaced[:3])}"
    return ""


def replaced_in(maps: str) -> list[str]:
    """The packaged programs and libraries that a process has loaded, and that are no longer on the disk."""
    rows = (line.split(None, 5) for line in maps.splitlines() if line.endswith(_DELETED))
    paths = (row[5][: -len(_DELETED)] for row in rows if "x" in row[1])
    # rpm and dpkg give the old file a suffix before they delete it.
    return [os.path.basename(it).split(";")[0].split(".dpkg-")[0] for it in paths if it.startswith(_PACKAGED)]


def _text(path: str) -> str:
    try:
        return (read_file(path) or b"").decode(errors="replace")
    except OSError:
        return ""


def _booted_at() -> float:
    """When the first process started. In a container that is later than the kernel's boot."""
    kernel = next(int(line.split()[1]) for line in _text("/proc/stat").splitlines() if line.startswith("btime "))
    ticks = int(_text("/proc/1/stat").rpartition(")")[2].split()[_START_TIME])
    return kernel + ticks / os.sysconf("SC_CLK_TCK")


def _processes() -> list[str]:
    """The folders of the host's own processes, without those of its containers."""
    own = os.readlink("/proc/self/ns/pid")
    found = []
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            if os.readlink(f"{folder}/ns/pid") == own:
                found.append(folder)
    return found

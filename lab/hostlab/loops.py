"""Loop devices. The lab adds its own and removes them again, so the machine's keep their settings."""

import errno
import fcntl
from pathlib import Path

from .layout import Loop
from .system import LabError, attempt, run, wait_for

CONTROL = Path("/dev/loop-control")
LOOP_CTL_ADD = 0x4C80
LOOP_CTL_REMOVE = 0x4C81


def create(loop: Loop, size: int) -> None:
    with loop.image.open("xb") as image:
        image.truncate(size)
    attach(loop)


def attach(loop: Loop) -> None:
    if not CONTROL.exists():
        raise LabError(f"{CONTROL} is missing. Run `modprobe loop`, or use a machine whose kernel has loop devices.")
    if (other := _backing_file(loop)) is not None:
        raise LabError(f"{loop.node} is in use for {other}. Free it with `losetup --detach {loop.node}`.")
    if not loop.sysfs.exists():
        _control(LOOP_CTL_ADD, loop)
    run("losetup", "--partscan", loop.node, loop.image)
    # Some kernels read no partition tables. This fails, harmlessly, where there is none or it has been read.
    attempt("partx", "--add", loop.node)
    # Otherwise this follows the machine's disk, and Ceph's device class and tuning follow it.
    (loop.sysfs / "queue/rotational").write_text("0")


def remove(loop: Loop) -> None:
    if _is_ours(loop):
        run("losetup", "--detach", loop.node)
    elif _backing_file(loop) is not None or not loop.image.exists():
        return
    wait_for(lambda: _removed(loop), 60, f"{loop.node} to be released", "Close whatever has it open, then try again.")


def wait_until_unmounted(loop: Loop) -> None:
    """The kernel drops a dead host's mounts in the background."""
    mounted = Path("/sys/fs/ext4", loop.name)
    wait_for(lambda: not mounted.exists(), 60, f"{loop.node} to be unmounted", "Leave any `nsenter` into the host.")


def _is_ours(loop: Loop) -> bool:
    return _backing_file(loop) in (str(loop.image.resolve()), f"{loop.image.resolve()} (deleted)")


def _backing_file(loop: Loop) -> str | None:
    try:
        return (loop.sysfs / "loop/backing_file").read_text().strip()
    except FileNotFoundError:
        return None


def _removed(loop: Loop) -> bool:
    try:
        if loop.sysfs.exists():
            _control(LOOP_CTL_REMOVE, loop)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    return not loop.sysfs.exists()


def _control(request: int, loop: Loop) -> None:
    with CONTROL.open("rb") as control:
        fcntl.ioctl(control, request, loop.number)

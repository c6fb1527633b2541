"""The machine's own apt: the tools that the lab needs, and where Debian's packages come from."""

import shutil
from pathlib import Path

from .system import PATH, LabError, attempt, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
CURE = "Check that `apt-get update` and `apt-get install` work on this machine, then try again."
TOOLS = {
    "ip": "iproute2",
    "losetup": "mount",
    "mkfs.ext4": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "ssh": "openssh-client",
    "systemd-nspawn": "systemd-container",
}


def install_tools(tools: dict[str, str] = TOOLS) -> None:
    missing = [package for tool, package in tools.items() if not shutil.which(tool, path=PATH)]
    if not missing:
        return
    if not shutil.which("apt-get", path=PATH):
        raise LabError("this machine has no apt-get. Run the lab on Debian 12 or newer.")
    say(f"installing {', '.join(missing)}")
    _update()
    options = ["--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"]
    run("apt-get", "install", *options, *missing, timeout=900, cure=CURE)


def source(suite: str) -> str:
    """The sources.list line for a release, on the mirror that this machine uses."""
    mirror = _mirror()
    if not mirror:
        _update()
        mirror = _mirror()
    if not mirror or not Path(KEYRING).exists():
        raise LabError("apt knows no Debian mirror. Add one to its sources, and install debian-archive-keyring.")
    return f"deb [signed-by={KEYRING}] {mirror} {suite} main"


def download_settings() -> str:
    """How this machine reaches its mirror, in apt.conf syntax, for tools that ignore /etc/apt."""
    return run(
        "apt-config", "dump", "Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until", "Acquire::Check-Date"
    )


def _mirror() -> str | None:
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian", cure=CURE)
    return next(iter(mirrors.split()), None)


def _update() -> None:
    # One broken third-party source fails the whole update. What the lab needs is checked by the next step.
    attempt("apt-get", "update", timeout=300)

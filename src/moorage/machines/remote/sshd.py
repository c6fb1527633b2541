"""The host's SSH server: which files it reads, and having it read them again."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import has_systemd

RECORDS = "/etc/ssh/moorage"
"""Not in the site's own folder, which goes with the host's last component and changes with the site's name."""


def sshd_setting(name: str, user: str = "root") -> list[str]:
    """As it is in force for a user. Empty if sshd does not say."""
    if not (program := which("sshd")):
        return []
    said = run([program, "-T", "-C", f"user={user},host=localhost,addr=127.0.0.1"], timeout=20, check=False).stdout
    return next((line.split()[1:] for line in said.splitlines() if line.lower().startswith(f"{name} ")), [])


def reload_sshd() -> None:
    """Open sessions go on. A server that is started for each connection has nothing to reload."""
    for unit in ("ssh.service", "sshd.service") if has_systemd() else ():
        if not run(["systemctl", "is-active", "--quiet", unit], timeout=20, check=False).status:
            run(["systemctl", "reload", unit], timeout=60)
            return
    for path in sshd_setting("pidfile"):
        number = (read_file(path) or b"").decode().strip()
        if number.isdigit() and read_file(f"/proc/{number}/comm") == b"sshd\n":
            with suppress(ProcessLookupError):
                os.kill(int(number), signal.SIGHUP)

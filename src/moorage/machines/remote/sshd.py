"""The host's SSH server: which files it reads, and having it read them again."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from moorage.hosts.remote.files import read_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import has_systemd

RECORDS = "/etc/ssh/moorage"
"""The folder for our records. The site's own is removed with the last component, and changes with the site's name."""


def sshd_setting(name: str, user: str = "root") -> list[str]:
    """The value of one of sshd's settings for a user. It is empty if sshd does not report it."""
    if not (program := which("sshd")):
        return []
    said = run([program, "-T", "-C", f"user={user},host=localhost,addr=127.0.0.1"], timeout=20, check=False).stdout
    return next((line.split()[1:] for line in said.splitlines() if line.lower().startswith(f"{name} ")), [])


def reload_sshd() -> None:
    """Have sshd read its files again. Open sessions go on, and a socket-activated sshd has nothing to reload."""
    units = ("ssh.service", "sshd.service") if has_systemd() else ()
    for unit in units:
        if not run(["systemctl", "is-active", "--quiet", unit], timeout=20, check=False).status:
            run(["systemctl", "reload", unit], timeout=60)
            return
    for path in sshd_setting("pidfile"):
        number = (read_file(path) or b"").decode().strip()
        if number.isdigit() and read_file(f"/proc/{number}/comm") == b"sshd\n":
            with suppress(ProcessLookupError):
                os.kill(int(number), signal.SIGHUP)

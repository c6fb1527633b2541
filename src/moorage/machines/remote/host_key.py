"""Replacing the host key that came in the user data with one whose private half never leaves the host."""

from __future__ import annotations

import os

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import make_folder, read_file, remove_file, replace_file, sync_folder
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.machines.remote.sshd import RECORDS, reload_sshd

IN_USE = "/etc/ssh/ssh_host_ed25519_key"


def look(context: Context) -> dict[str, str]:
    return {"in_use": _public(IN_USE), "prepared": _public(_prepared())}


def prepare(context: Context) -> bool:
    """Make the next key. Sshd does not get it until the controller has recorded its public half."""
    if _public(_prepared()):
        return False
    make_folder(RECORDS, 0o700)
    draft = f"{_prepared()}.new"
    remove_file(draft)
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", draft], timeout=30)
    replace_file(_prepared(), read_file(draft) or b"", 0o600)
    remove_file(draft)
    remove_file(f"{draft}.pub")
    return True


def install(context: Context, old: str, new: str) -> bool:
    """Give the prepared key to sshd. Its file is deleted last, so that an interrupted call can be repeated."""
    in_use = _public(IN_USE)
    prepared = _public(_prepared())
    if in_use == new and not prepared:
        return False
    if prepared != new:
        raise Failure(f"{_prepared()} is not the key that was recorded; run this again")
    if in_use not in (old, new):
        raise Failure(f"{IN_USE} is no longer the key that the server was given; put that one back")
    before = os.stat(IN_USE)
    replace_file(IN_USE, read_file(_prepared()) or b"", before.st_mode & 0o777, (before.st_uid, before.st_gid))
    replace_file(f"{IN_USE}.pub", f"{new}\n".encode())
    reload_sshd()
    for path in (f"{_prepared()}.new", f"{_prepared()}.new.pub", _prepared()):
        remove_file(path)
    sync_folder(RECORDS)
    return True


def _prepared() -> str:
    return os.path.join(RECORDS, "next_host_key")


def _public(path: str) -> str:
    """The public half of a private key file. A `.pub` may be stale, and a pipe avoids ssh-keygen's check of modes."""
    if not (private := read_file(path)):
        return ""
    words = ["ssh-keygen", "-y", "-P", "", "-f", "/dev/stdin"]
    return " ".join(run(words, timeout=20, check=False, stdin=private.decode(errors="replace")).stdout.split()[:2])

"""The mode and owner that a file task gives. What it does not declare stays as it is."""

from __future__ import annotations

import grp
import os
import pwd
import stat
from typing import Any, Dict

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import ACCOUNT, COMMAND, MODE, Args, Key, Refused

Mark = Dict[str, Any]

ACCESS_KEYS = {
    "mode": Key(MODE, 'Its permissions, such as "0644"'),
    "owner": Key(ACCOUNT, "The user who owns it"),
    "group": Key(ACCOUNT, "Its group"),
}
VALIDATE = Key(COMMAND, 'A command that must accept the new file, written "%s", before it is put in place')

_PRIVATE = 0o600


def withheld_by(mode: int) -> int:
    """The bits for reading and entering that a directory with this mode denies to its group and to others."""
    return 0o055 & ~mode


def withheld_below(withheld: int) -> int:
    """Whoever cannot enter a directory cannot read what is in it either."""
    return (withheld & 0o011) * 0o5


def check_validate(args: Args) -> None:
    if "validate" in args and not any("%s" in word for word in args["validate"]):
        raise Refused("'validate' does not name the file", 'put "%s" where the path goes')


def holds_a_secret(args: Args) -> bool:
    return args.get("masked") is not None


def mode_for(args: Args, mark: Mark, found: int | None, writing: bool) -> int:
    """`found` is the mode of what is there."""
    if "mode" in args:
        return int(args["mode"])
    directory = args["state"] == "directory"
    mode = (0o755 if directory else 0o644) if found is None else found
    if found is None or mark.get("created"):
        mode = _as_open_as_source(mode, args.get("withheld", 0), mark.get("withheld", 0))
    if directory:
        return mode
    if holds_a_secret(args) and (found is None or mark.get("created")):
        mode = _PRIVATE | mode & stat.S_IXUSR
    became_executable = writing or mark.get("executable") is False
    if args.get("executable") and became_executable and not mode & 0o111:
        mode |= (mode & 0o444) >> 2
    return mode


def _as_open_as_source(mode: int, withheld: int, formerly: int) -> int:
    usual = 0o755 if mode & stat.S_IXUSR else 0o644
    return (mode | usual & formerly & ~withheld) & ~withheld


def differences(args: Args, mark: Mark, status: os.stat_result, writing: bool) -> list[str]:
    found = stat.S_IMODE(status.st_mode)
    mode = mode_for(args, mark, found, writing)
    details = [] if mode == found else [f"mode {found:04o} -> {mode:04o}"]
    for key, number in (("owner", status.st_uid), ("group", status.st_gid)):
        if _differs(args, key, number):
            details.append(f"{key} {number} -> {args[key]}")
    return details


def objection(args: Args, mark: Mark, status: os.stat_result) -> str:
    """Why the mode of the file that is there can neither be kept nor be guessed."""
    found = stat.S_IMODE(status.st_mode)
    if "mode" in args:
        return ""
    if holds_a_secret(args) and not mark.get("created") and found & stat.S_IROTH:
        cure = 'add mode: "0600", or "0640" with a group'
        return f"would hold a secret, and its mode {found:04o} lets every user read it; {cure}"
    if found & stat.S_ISUID and _differs(args, "owner", status.st_uid):
        cure = f'add mode: "{found:04o}" if that is meant, or "{found & ~stat.S_ISUID:04o}"'
        return f"is setuid, and would run as its new owner; {cure}"
    return ""


def _differs(args: Args, key: str, number: int) -> bool:
    try:
        return id_of(args, key) not in (-1, number)
    except Failure:
        return True


def id_of(args: Args, key: str) -> int:
    name = args.get(key)
    if not name or name.isdigit():
        return int(name or -1)
    try:
        return pwd.getpwnam(name).pw_uid if key == "owner" else grp.getgrnam(name).gr_gid
    except KeyError:
        raise Failure(f"the {key} '{name}' does not exist; make it with a user task before this one") from None

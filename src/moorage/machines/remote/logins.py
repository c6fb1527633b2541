"""Who may log in to a machine. A key is recorded as ours before it is added, and forgotten after it is removed."""

from __future__ import annotations

import grp
import os
import pwd
import re
from contextlib import suppress
from typing import Any, Collection

from moorage.hosts.remote.context import Context, safe_name
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure
from moorage.machines.remote.key_lines import admitted, key_of, with_lines, without_keys
from moorage.machines.remote.login_record import read_record, write_record
from moorage.machines.remote.sshd import sshd_setting

SUDOERS = "/etc/sudoers.d"


def look(context: Context, user: str) -> dict[str, Any]:
    """The logins of `user`, and of every other user to whom we have given keys."""
    ours = read_record()
    return {
        name: {"exists": _exists(name), "sudo": _may_sudo(name), "keys": sorted(_keys(name)), "ours": lines}
        for name, lines in {user: [], **ours}.items()
    }


def admit(context: Context, user: str, lines: list[str], make: bool) -> bool:
    """Add keys for a user. With `make`, the user is created and given sudo, as cloud-init does on a new server."""
    ours = read_record()
    present = _keys(user)
    missing = [line for line in lines if key_of(line) not in present]
    unmade = make and not (_exists(user) and _may_sudo(user))
    if not missing and not unmade:
        return False
    if unmade and not which("visudo"):
        raise Failure(f"the user {user} needs sudo, which is not installed; install it, then change ssh.user")
    ours[user] = list(dict.fromkeys([*ours.get(user, ()), *missing]))
    write_record(ours)
    if unmade:
        _make(user)
    if missing:
        _add(user, missing)
    return True


def revoke(context: Context, keys: list[str]) -> bool:
    """Remove the keys from each user to whom we gave them."""
    ours = read_record()
    doomed = {user: set(keys).intersection(map(key_of, lines)) for user, lines in ours.items()}
    changed = [_remove(path, doomed[user]) for user in ours for path in _files(user)]
    write_record({user: [it for it in lines if key_of(it) not in keys] for user, lines in ours.items()})
    return any(changed)


def retire(context: Context, user: str, successor: str) -> bool:
    """Take away all that we gave a user. The account and its files stay, and so does a file that the two share."""
    ours = read_record()
    if user not in ours:
        return False
    lines = ours.pop(user)
    shared = _files(successor)
    for path in _files(user):
        if path in shared:
            ours[successor] = list(dict.fromkeys([*ours.get(successor, ()), *lines]))
        else:
            _remove(path, set(map(key_of, lines)))
    if read_file(_sudo_file(user)) == _sudo_rule(user):
        discard(_sudo_file(user))
    write_record(ours)
    return True


def _exists(user: str) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwnam(user))
    return False


def _may_sudo(user: str) -> bool:
    """Whether the user is root or has our sudoers rule. Any other rule can be tested only by logging in."""
    return user == "root" or read_file(_sudo_file(user)) == _sudo_rule(user)


def _sudo_file(user: str) -> str:
    return os.path.join(SUDOERS, f"moorage-{safe_name(user)}")


def _sudo_rule(user: str) -> bytes:
    return f'"{user}" ALL=(ALL) NOPASSWD:ALL\n'.encode()


def _make(user: str) -> None:
    if not _exists(user):
        group = ["--gid", user] if any(it.gr_name == user for it in grp.getgrall()) else []
        # No password fits `*`, and sshd does not take it for a locked account, as it may `!`.
        run(["useradd", "--create-home", "--shell", "/bin/sh", "--password", "*", *group, "--", user])
    if not _may_sudo(user):
        replace_file(_sudo_file(user), _sudo_rule(user), 0o440, validate=lambda draft: run(["visudo", "-cf", draft]))


def _files(user: str) -> list[str]:
    """The files that sshd reads for this user alone."""
    if not _exists(user):
        return []
    account = pwd.getpwnam(user)
    tokens = {"%%": "%", "%h": account.pw_dir, "%u": user, "%U": str(account.pw_uid)}
    patterns = sshd_setting("authorizedkeysfile", user) or [".ssh/authorized_keys"]
    own = (it for it in patterns if it != "none" and (not it.startswith("/") or re.search("%[huU]", it)))
    paths = (os.path.join(account.pw_dir, re.sub("%[%huU]", lambda token: tokens[token[0]], it)) for it in own)
    return list(map(os.path.realpath, paths))


def _text(path: str) -> str:
    return (read_file(path) or b"").decode(errors="surrogateescape")


def _keys(user: str) -> set[str]:
    return {key for path in _files(user) for key in admitted(_text(path))}


def _add(user: str, lines: list[str]) -> None:
    if not (files := _files(user)):
        raise Failure(f"sshd reads no file of keys for {user} alone; name one in its AuthorizedKeysFile")
    account = pwd.getpwnam(user)
    folder = os.path.dirname(files[0])
    if os.path.dirname(folder) == os.path.realpath(account.pw_dir) and not os.path.exists(files[0]):
        make_folder(folder, 0o700)
        os.chown(folder, account.pw_uid, account.pw_gid)
    elif not os.path.isdir(folder):
        make_folder(folder)
    text = with_lines(_text(files[0]), lines)
    if os.path.exists(files[0]):
        _rewrite(files[0], text)
    else:
        replace_file(files[0], text.encode(), 0o600, (account.pw_uid, account.pw_gid))


def _remove(path: str, keys: Collection[str]) -> bool:
    before = _text(path)
    if (after := without_keys(before, keys)) != before:
        _rewrite(path, after)
    return after != before


def _rewrite(path: str, text: str) -> None:
    before = os.stat(path)
    replace_file(path, text.encode(errors="surrogateescape"), before.st_mode & 0o777, (before.st_uid, before.st_gid))

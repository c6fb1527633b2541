"""The `authorized_key` task: one public key in a user's authorized_keys."""

from __future__ import annotations

import os
import pwd
import re
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from moorage.hosts.remote.files import make_folder
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.accounts import account_of
from moorage.tasks.remote.declaration import ACCOUNT, PATH, Args, Key, Refused, matching
from moorage.tasks.remote.edits import EDIT_KEYS, Editor, edit_identity
from moorage.tasks.remote.task_item import Finding, TaskItem
from moorage.tasks.remote.text_file import Place

_KEY = r"\s*(ssh|ecdsa|sk)-[\w@.-]+[ \t]+AAAA[A-Za-z0-9+/]{20,}={0,2}([ \t][^\r\n]*)?\s*"
_OPTIONS = r'([^\s"]|"([^"\\\r\n]|\\.)*")+'


def _account(args: Args) -> pwd.struct_passwd:
    if account := account_of(args["user"]):
        return account
    raise Failure(f"there is no user '{args['user']}'; make it with a user task before this one")


def _named_path(args: Args) -> str:
    if "path" in args:
        return os.path.expanduser(str(args["path"]))
    return os.path.join(_account(args).pw_dir, ".ssh", "authorized_keys")


@contextmanager
def _as_the_user(args: Args) -> Iterator[None]:
    """Where the user could have planted a link on the way, root follows it only with that user's rights."""
    account, path = _account(args), _named_path(args)
    way = [step for end in (Path(path), Path(path).resolve()) for step in (end, *end.parents)]
    if os.geteuid() or not any(os.lstat(step).st_uid for step in way if os.path.lexists(step)):
        yield
        return
    gid, groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(os.getgrouplist(account.pw_name, account.pw_gid))
        os.setegid(account.pw_gid)
        os.seteuid(account.pw_uid)
        yield
    except PermissionError as error:
        raise Failure(
            f"{account.pw_name} may not use {error.filename}; check its owner, and that it is no link"
        ) from None
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


def _prepare(task_item: TaskItem, path: str) -> None:
    with _as_the_user(task_item.args):
        make_folder(os.path.dirname(path), 0o700 if _is_the_user(task_item.args) else 0o755)


def _is_the_user(args: Args) -> bool:
    return os.geteuid() == _account(args).pw_uid


def _line(args: Args) -> str:
    return " ".join(filter(None, (args.get("key_options"), str(args["key"]).strip())))


def _place(lines: list[str], args: Args, ours: list[str]) -> Place:
    """A key is known by its type and its data, whatever options and comment it has."""
    kind, data = args["key"].split()[:2]
    same_key = re.compile(rf"\s*(?![#\s])({_OPTIONS}\s+)?{re.escape(kind)}\s+{re.escape(data)}(\s.*)?")
    return Place([number for number, line in enumerate(lines) if same_key.fullmatch(line)], len(lines))


_EDITOR = Editor(
    lambda args: [_line(args)],
    _place,
    path=lambda args: os.path.realpath(_named_path(args)),
    acting=_as_the_user,
    prepare=_prepare,
    # sshd reads the file with the user's rights.
    new_mode=lambda args: 0o600 if _is_the_user(args) else 0o644,
    restores_absent=False,
)


def _look(task_item: TaskItem) -> Finding | None:
    if task_item.args["state"] == "absent" and not account_of(task_item.args["user"]):
        return None
    return _EDITOR.look(task_item)


def _complete(args: Args) -> Args:
    if args["user"].isdigit():
        raise Refused("'user' is a number", "give the user's name")
    return {**args, "create": True}


def _label(args: Args) -> str:
    words = str(args["key"]).split(None, 2) or [""]
    name = words[2].strip() if len(words) > 2 else words[-1][-12:]
    return f"key of {args['user']}: {name}"


AUTHORIZED_KEY = _EDITOR.driver(
    keys={
        "user": Key(ACCOUNT, "The user who may be logged in as", required=True),
        "key": Key(matching(_KEY, "one public key", "ssh-ed25519 AAAA… comment"), "The public key", required=True),
        "key_options": Key(matching(_OPTIONS, "sshd's options for a key", 'restrict,from="192.0.2.1"'), "Its options"),
        "path": Key(PATH, "The file, if it is not .ssh/authorized_keys in the user's home"),
        "state": EDIT_KEYS["state"]._replace(harmless=False),
    },
    label=_label,
    look=_look,
    complete=_complete,
    identity=lambda args: edit_identity("authorized_key", args.get("path", args["user"]), args["key"].split()[1]),
    edits_file=lambda args: str(args.get("path", "")),
    shown_content=lambda args: "" if args.get("state") == "absent" else f"{_line(args)}\n",
    removal_needs_grant=True,
)

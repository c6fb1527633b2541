"""Users. They are never removed, nor taken out of a group."""

from __future__ import annotations

import grp
import os
import pwd
from typing import Any

from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.declaration import ACCOUNT, BOOLEAN, Key, TaskDriver, list_of, matching
from moorage.tasks.remote.task_item import Finding, TaskItem


def _options(args: dict[str, Any]) -> dict[str, str] | None:
    """The options that would make an existing user as declared. None if there is no such user."""
    try:
        account = pwd.getpwnam(args["name"])
    except KeyError:
        return None
    if int(args.get("uid", account.pw_uid)) != account.pw_uid:
        # Its files would keep the old number.
        cure = "change that by hand, along with the owner of its files"
        raise Failure(f"the user '{account.pw_name}' has the number {account.pw_uid}, not {args['uid']}; {cure}")
    found = {"home": account.pw_dir, "shell": account.pw_shell}
    options = {key: args[key] for key, value in found.items() if args.get(key, value) != value}
    joined = os.getgrouplist(account.pw_name, account.pw_gid)
    groups = [name for name in args.get("groups", ()) if _gid(name) not in joined]
    return dict(options, groups=",".join(groups)) if groups else options


def _gid(name: str) -> int | None:
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        return None


def _look(task_item: TaskItem) -> Finding | None:
    options = _options(task_item.args)
    return Finding("create") if options is None else Finding("update", ", ".join(options)) if options else None


def _act(task_item: TaskItem, finding: Finding) -> bool:
    args, name = task_item.args, task_item.args["name"]
    if os.geteuid():
        raise Failure("only root can change users; set 'sudo: true' on the host")
    task_item.changing()
    system = ["--system"] if args.get("system") else []
    for group in args.get("groups", ()):
        if _gid(group) is None:
            run(["groupadd", *system, "--", group])
    if finding.action == "create":
        words = ["--gid", name] if _gid(name) is not None else ["--user-group"]
        words += ["--uid", args["uid"]] if "uid" in args else []
        words += ["--home-dir", args["home"]] if "home" in args else []
        words += ["--create-home"] if "home" in args or not system else []
        shell = args.get("shell", "/usr/sbin/nologin" if system else "")
        run(["useradd", *system, *words, *(["--shell", shell] if shell else []), "--", name])
    if options := _options(args):
        words = [word for key, value in options.items() for word in (f"--{key}", value)]
        run(["usermod", *words, *(["--append"] if "groups" in options else []), "--", name])
    return True


_ABSOLUTE = matching(r"/[^:\r\n]*", "an absolute path", "/srv/app")

USER = TaskDriver(
    keys={
        "name": Key(ACCOUNT, "The user's name", required=True),
        "groups": Key(list_of(ACCOUNT), "Groups that the user is in. Missing ones are made"),
        "system": Key(BOOLEAN, "Whether a new user is a system account", harmless=True),
        "uid": Key(matching(r"0|[1-9][0-9]{0,8}", "a user's number", "990"), "The user's number"),
        "home": Key(_ABSOLUTE, "The home directory"),
        "shell": Key(_ABSOLUTE, "The login shell"),
    },
    label=lambda args: f"user {args['name']}",
    verb="create",
    look=_look,
    act=_act,
)

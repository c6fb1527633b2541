"""The `user` and `group` tasks. Only `state: absent` removes either, and nothing takes a user out of a group."""

from __future__ import annotations

import grp
import os
import pwd

from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure, require_root
from moorage.tasks.remote.declaration import ACCOUNT, BOOLEAN, Args, Key, Refused, TaskDriver, list_of, matching, one_of
from moorage.tasks.remote.task_item import BLOCKED, Finding, TaskItem, some_of

_ABSOLUTE = matching(r"/[^:\r\n]*", "an absolute path", "/srv/app")
_NUMBER = r"0|[1-9][0-9]{0,8}"
_STATE = Key(one_of("present", "absent"), "Whether it exists")


def account_of(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def _gid(name: str) -> int | None:
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        return None


def _options(args: Args) -> dict[str, str] | None:
    """The options that would make an existing user as declared. None if there is no such user."""
    if not (account := account_of(args["name"])):
        return None
    if int(args.get("uid", account.pw_uid)) != account.pw_uid:
        # Its files would keep the old number.
        cure = "change that by hand, along with the owner of its files"
        raise Failure(f"the user '{account.pw_name}' has the number {account.pw_uid}, not {args['uid']}; {cure}")
    found = {"home": account.pw_dir, "shell": account.pw_shell}
    options = {key: args[key] for key, value in found.items() if args.get(key, value) != value}
    if "group" in args and _gid(args["group"]) != account.pw_gid:
        options["gid"] = args["group"]
    joined = os.getgrouplist(account.pw_name, account.pw_gid)
    groups = [name for name in args.get("groups", ()) if _gid(name) not in joined]
    return dict(options, groups=",".join(groups)) if groups else options


def _look_at_user(task_item: TaskItem) -> Finding | None:
    if task_item.args.get("state") == "absent":
        return _look_at_unwanted_user(task_item.args)
    options = _options(task_item.args)
    if options is None:
        return Finding("create")
    return Finding("update", ", ".join(options)) if options else None


def _look_at_unwanted_user(args: Args) -> Finding | None:
    if not (account := account_of(args["name"])):
        return None
    if str(account.pw_uid) in ("0", str(os.getuid()), os.environ.get("SUDO_UID")):
        return Finding(BLOCKED, f"{account.pw_name} is root, or the user that Moorage logs in as; log in as another")
    if not args.get("remove"):
        return Finding("remove", f"uid {account.pw_uid}; {account.pw_dir} stays", needs_grant=True)
    home = os.path.join(account.pw_dir, "")
    others = [it.pw_name for it in pwd.getpwall() if it != account and os.path.join(it.pw_dir, "").startswith(home)]
    if others or (os.path.lexists(account.pw_dir) and os.lstat(account.pw_dir).st_uid != account.pw_uid):
        return Finding(BLOCKED, f"{account.pw_dir} is not {account.pw_name}'s alone; take out 'remove: true'")
    return Finding("remove", f"uid {account.pw_uid}, with all that is in {account.pw_dir}", needs_grant=True)


def _act_on_user(task_item: TaskItem, finding: Finding) -> bool:
    args, name = task_item.args, task_item.args["name"]
    require_root("change users")
    task_item.changing()
    if finding.action == "remove":
        run(["userdel", *(["--remove"] if args.get("remove") else []), "--", name], timeout=600)
        return True
    system = ["--system"] if args.get("system") else []
    for group in filter(None, (args.get("group"), *args.get("groups", ()))):
        if _gid(group) is None:
            run(["groupadd", *system, "--", group])
    if finding.action == "create":
        primary = args.get("group", name)
        words = ["--gid", primary] if _gid(primary) is not None else ["--user-group"]
        words += ["--uid", args["uid"]] if "uid" in args else []
        words += ["--home-dir", args["home"]] if "home" in args else []
        words += ["--create-home"] if "home" in args or not system else []
        shell = args.get("shell", "/usr/sbin/nologin" if system else "")
        run(["useradd", *system, *words, *(["--shell", shell] if shell else []), "--", name])
    if options := _options(args):
        words = [word for key, value in options.items() for word in (f"--{key}", value)]
        run(["usermod", *words, *(["--append"] if "groups" in options else []), "--", name])
    return True


def _complete_user(args: Args) -> Args:
    if args.get("remove") and args.get("state") != "absent":
        raise Refused("'remove' goes with 'state: absent'", "add that, or take 'remove' out")
    return args


USER = TaskDriver(
    keys={
        "name": Key(ACCOUNT, "The user's name", required=True),
        "group": Key(ACCOUNT, "The primary group. It is made if it is missing"),
        "groups": Key(list_of(ACCOUNT), "Groups that the user is in. Missing ones are made"),
        "system": Key(BOOLEAN, "Whether a new user is a system account", harmless=True),
        "uid": Key(matching(_NUMBER, "a user's number", "990"), "The user's number"),
        "home": Key(_ABSOLUTE, "The home directory"),
        "shell": Key(_ABSOLUTE, "The login shell"),
        "state": _STATE,
        "remove": Key(BOOLEAN, "Whether 'state: absent' deletes the home directory too"),
    },
    label=lambda args: f"user {args['name']}",
    verb="create",
    look=_look_at_user,
    act=_act_on_user,
    complete=_complete_user,
    timeout=lambda args: 660.0 if args.get("remove") else 120.0,
)


def _look_at_group(task_item: TaskItem) -> Finding | None:
    args, name = task_item.args, task_item.args["name"]
    gid = _gid(name)
    if args.get("state") == "absent":
        if gid is None:
            return None
        if users := [it.pw_name for it in pwd.getpwall() if it.pw_gid == gid]:
            raise Failure(f"'{name}' is the primary group of {some_of(users)}; change or remove them first")
        members = grp.getgrnam(name).gr_mem
        return Finding("remove", f"gid {gid}, with the members: {some_of(members) or 'none'}", needs_grant=True)
    if gid is None:
        return Finding("create")
    if int(args.get("gid", gid)) != gid:
        cure = "change that by hand, along with the group of its files"
        raise Failure(f"the group '{name}' has the number {gid}, not {args['gid']}; {cure}")
    return None


def _act_on_group(task_item: TaskItem, finding: Finding) -> bool:
    args = task_item.args
    require_root("change groups")
    task_item.changing()
    if finding.action == "remove":
        run(["groupdel", "--", args["name"]])
        return True
    options = ["--system"] if args.get("system") else []
    options += ["--gid", args["gid"]] if "gid" in args else []
    run(["groupadd", *options, "--", args["name"]])
    return True


GROUP = TaskDriver(
    keys={
        "name": Key(ACCOUNT, "The group's name", required=True),
        "gid": Key(matching(_NUMBER, "a group's number", "990"), "The group's number"),
        "system": Key(BOOLEAN, "Whether a new group is a system group", harmless=True),
        "state": _STATE,
    },
    label=lambda args: f"group {args['name']}",
    verb="create",
    look=_look_at_group,
    act=_act_on_group,
)

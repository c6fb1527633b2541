"""The kinds of task: the keys of each, and what it sends to a host. Their other halves are in `remote`."""

import hashlib
import json
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from moorage.hosts.remote.package_manager import TIMEOUT as PACKAGE_TIMEOUT
from moorage.tasks import shapes
from moorage.tasks.remote.commands import LONGEST_PAUSE
from moorage.tasks.remote.containers import PULL_TIMEOUT
from moorage.tasks.remote.systemd import UNIT_TIMEOUT
from moorage.tasks.shapes import Shape
from moorage.views.language.scope import LinkError

Args = dict[str, Any]

_COMMAND_TIMEOUT = 300.0
_SCRIPT_TIMEOUT = 1800.0


class Driver(NamedTuple):
    shapes: dict[str, Shape]
    needs: tuple[str, ...]
    """Exactly one of these."""
    label: Callable[[Args], str]
    """What a plan calls it, from its arguments as they are shown."""
    verb: str
    """What it is foreseen to do, when it cannot be looked at yet."""
    timeout: Callable[[Args], float]
    complete: Callable[[Args], Args] = lambda args: args
    """Adds defaults, and refuses arguments that do not go together."""
    watches: tuple[tuple[str, str], ...] = ()
    """Keys that name tasks to watch, each with its action, the strongest first."""
    attached: str = ""
    """The key that names a file to take along."""
    input: bool = False
    """Whether it takes a translator's result."""
    identity: Callable[[Args], str] = lambda args: ""
    """What it manages, if only one task on a host may. Otherwise it is known by its own name."""
    view_as_input: bool = False
    """Without a translator, it gets the component's whole view."""
    keeps_running: bool = False
    """Whether it starts something that stays up, as a service does."""
    writes_file: bool = False
    """Whether it manages the file at its `path`, whose content may be a template."""
    gives_output: bool = False
    """What it prints can be a setting, and with no guard it runs whenever it has changed."""


def _joined(words: Any) -> str:
    if not isinstance(words, list):
        return str(words)
    flat = [str(word) for item in words for word in (item if isinstance(item, list) else [item])]
    line = " ".join(word if word.startswith("<") else shlex.quote(word) for word in flat)
    return " ".join(line.split()) if len(line) <= 200 else " ".join(line[:200].split()) + " …"


def _complete_file(args: Args) -> Args:
    state = args.get("state", "file")
    if "input" in args:
        data = args.pop("input")
        args["content"] = data if isinstance(data, str) else json.dumps(data, indent=2) + "\n"
    if ("target" in args) != (state == "link"):
        raise LinkError("'state: link' and 'target' go together", "give both or neither")
    if state != "file" and args.keys() & {"content", "sha256", "validate"}:
        raise LinkError(f"with 'state: {state}' there is no content", "remove one of the two")
    if state != "file" and (args.get("follow") or args.get("in_place")):
        raise LinkError("'follow' and 'in_place' say how a file is written", f"remove them, or 'state: {state}'")
    if "validate" in args and not any("%s" in word for word in args["validate"]):
        raise LinkError("'validate' does not name the file", 'put "%s" where the path goes')
    if "content" in args:
        args["sha256"] = hashlib.sha256(args["content"].encode()).hexdigest()
    return {"state": state, "sha256": ""} | args


def _complete_command(args: Args) -> Args:
    if "input" in args:
        data = args.pop("input")
        args["stdin"] = data if isinstance(data, str) else json.dumps(data)
    return {"timeout": _COMMAND_TIMEOUT} | args


def _complete_service(args: Args) -> Args:
    if "unit" in args and args.keys() & {"user", "env", "cwd"}:
        raise LinkError("'user', 'env' and 'cwd' go with 'run', not with 'unit'", "set them in the unit")
    return args


def _taking_data(args: Args) -> Args:
    if not isinstance(args["input"], dict):
        raise LinkError("its input must be a mapping", "return one from the translator")
    return {"timeout": _SCRIPT_TIMEOUT} | args


def _service_timeout(args: Args) -> float:
    return float(UNIT_TIMEOUT + 2 * args.get("ready", {}).get("timeout", 0) + 60)


def _script(key: str) -> Driver:
    return Driver(
        {"timeout": shapes.seconds},
        (key,),
        lambda args: str(args["main"]),
        "run",
        lambda args: float(args["timeout"] + 30),
        _taking_data,
        (("rerun_on", "run"),),
        attached=key,
        input=True,
        view_as_input=True,
    )


_PROCESS: dict[str, Shape] = {
    "run": shapes.words,
    "env": shapes.environment,
    "user": shapes.account,
    "cwd": shapes.path,
}
_KEPT_UP: dict[str, Shape] = {"enabled": shapes.boolean, "ready": shapes.ready}
_RESTARTS = (("restart_on", "restart"), ("reload_on", "reload"))
_texts = shapes.several(shapes.text)

DRIVERS = {
    "file": Driver(
        {
            "path": shapes.path,
            "content": shapes.content,
            "mode": shapes.mode,
            "owner": shapes.account,
            "group": shapes.account,
            "validate": shapes.words,
            "state": shapes.choice("file", "directory", "link", "absent"),
            "target": shapes.path,
            "follow": shapes.boolean,
            "in_place": shapes.boolean,
        },
        ("path",),
        lambda args: str(args["path"]),
        "write",
        lambda args: 180.0,
        _complete_file,
        attached="source",
        input=True,
        identity=lambda args: f"file {args['path']}",
        writes_file=True,
    ),
    "command": Driver(
        _PROCESS
        | {"creates": shapes.path, "unless": shapes.words, "stdin": shapes.content}
        | {"timeout": shapes.seconds, "retries": shapes.count},
        ("run",),
        lambda args: _joined(args["run"]),
        "run",
        lambda args: float((args["timeout"] + LONGEST_PAUSE) * (args.get("retries", 0) + 2)),
        _complete_command,
        (("rerun_on", "run"),),
        input=True,
        gives_output=True,
    ),
    "package": Driver(
        {"names": shapes.several(shapes.package), "state": shapes.choice("present", "absent")},
        ("names",),
        lambda args: _joined(args["names"]),
        "install",
        lambda args: 2.0 * PACKAGE_TIMEOUT,
    ),
    "user": Driver(
        {"name": shapes.account, "groups": shapes.several(shapes.account), "system": shapes.boolean}
        | {"uid": shapes.matching(r"0|[1-9][0-9]{0,8}", "a user's number", "990")}
        | dict.fromkeys(("home", "shell"), shapes.matching(r"/[^:\r\n]*", "an absolute path", "/srv/app")),
        ("name",),
        lambda args: f"user {args['name']}",
        "create",
        lambda args: 120.0,
    ),
    "service": Driver(
        _PROCESS | _KEPT_UP | {"unit": shapes.unit},
        ("run", "unit"),
        lambda args: _joined(args.get("unit") or args["run"]),
        "start",
        _service_timeout,
        _complete_service,
        _RESTARTS,
        identity=lambda args: f"unit {args['unit'].removesuffix('.service')}" if "unit" in args else "",
        keeps_running=True,
    ),
    "container": Driver(
        _KEPT_UP
        | {"image": shapes.matching(r"[\w/][!-~]*", "the name of an image", "localhost/app:1"), "run": shapes.words}
        | {"env": shapes.environment, "ports": _texts, "volumes": _texts, "options": _texts},
        ("image",),
        lambda args: str(args["image"]),
        "start",
        lambda args: PULL_TIMEOUT + _service_timeout(args),
        _taking_data,
        _RESTARTS,
        input=True,
        view_as_input=True,
        keeps_running=True,
    ),
    "puppet": _script("manifest"),
    "ansible": _script("playbook"),
}


def keeps_running(name: str) -> bool:
    """For the driver that a mark names. A stamp's mark has none."""
    return name in DRIVERS and DRIVERS[name].keeps_running

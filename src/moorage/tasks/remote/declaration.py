"""How a task driver declares itself: its keys, its traits, and what it does on a host.

The controller and the hosts both import a driver's module. So the keys are plain data, which `tasks/shapes.py` checks.
"""

from __future__ import annotations

from enum import Enum, auto
from importlib import import_module
from typing import Any, Callable, Collection, Dict, Mapping, NamedTuple

from moorage.tasks.remote.task_item import Finding, TaskItem

Args = Dict[str, Any]


class Type(Enum):
    TEXT = auto()
    CONTENT = auto()
    """Any text, rendered as a template is."""
    PATH = auto()
    """A path on the host. A relative one is made absolute before the driver sees it."""
    BOOLEAN = auto()
    COUNT = auto()
    SECONDS = auto()
    MODE = auto()
    COMMAND = auto()
    """A program and its arguments."""
    ENVIRONMENT = auto()
    READINESS = auto()


class Shape(NamedTuple):
    """What a key's value may be. A `TEXT` with a `pattern` is refused as "must be WANTED; write it as in EXAMPLE"."""

    type: Type
    pattern: str = ""
    wanted: str = ""
    example: str = ""
    many: bool = False
    """Whether it is a list of such values. One alone needs no brackets."""


def matching(pattern: str, wanted: str, example: str) -> Shape:
    return Shape(Type.TEXT, pattern, wanted, example)


def one_of(*choices: str) -> Shape:
    return matching("|".join(choices), f"one of {', '.join(choices)}", choices[0])


def list_of(shape: Shape) -> Shape:
    return shape._replace(many=True)


TEXT = Shape(Type.TEXT)
CONTENT = Shape(Type.CONTENT)
PATH = Shape(Type.PATH, r"[^\r\n]+", "a path", "/etc/app.conf")
LINE = matching(r"[^\r\n]*", "one line", "'Port 22'")
BOOLEAN = Shape(Type.BOOLEAN)
COUNT = Shape(Type.COUNT)
SECONDS = Shape(Type.SECONDS)
MODE = Shape(Type.MODE)
COMMAND = Shape(Type.COMMAND)
ENVIRONMENT = Shape(Type.ENVIRONMENT)
READINESS = Shape(Type.READINESS)
ACCOUNT = matching(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*\$?", "the name or number of a user or group", "www-data")
UNIT = matching(r"[A-Za-z0-9_][A-Za-z0-9_.:@\\-]*", "the name of a systemd unit", "nginx")


class Key(NamedTuple):
    shape: Shape
    meaning: str
    """What an editor shows for it."""
    required: bool = False
    default: Any = None
    in_digest: bool = True
    """Whether a change of it is a reason to run or restart the task."""
    in_arguments: bool = False
    """Whether it goes on a command line, which every user of the host can read. A `COMMAND` always does."""
    on_controller: bool = False
    """Whether it is kept from the host, and seen only by `complete` and `supply`."""
    guard: bool = False
    """Whether it can say that the task need not run."""
    harmless: bool = False
    """Whether no value of it can decide what runs, as whom, or which file is touched."""
    goes_to: str = ""
    """For data, the key of the file or program that receives it. It is harmless unless that treats it as code."""


class Watch(NamedTuple):
    """A key that names tasks, and the action that a change of one of them asks for."""

    key: str
    action: str


class Attached(NamedTuple):
    """A key that names a file on the controller, which is taken to the host as it is."""

    key: str
    meaning: str
    with_files: bool = False
    """Whether the key is required, and `files` may name more to go with it. The arguments then have `main`."""
    may_be_directory: bool = False
    """Whether it may name a directory. Each entry of that is then an item, with its own `path` and `state`."""


class Refused(Exception):
    """A task's arguments do not go together."""

    def __init__(self, message: str, cure: str) -> None:
        super().__init__(message)
        self.message = message
        self.cure = cure


class TaskDriver(NamedTuple):
    keys: Mapping[str, Key]
    label: Callable[[Args], str]
    """What a plan calls an item. It is given the arguments with their secrets masked, and with no defaults."""
    verb: str
    """The action that a plan shows while the host cannot be looked at yet."""

    look: Callable[[TaskItem], Finding | None]
    """How the host differs from the item, if it does. It changes nothing.

    If it raises `Failure`, the plan shows that as a doubt, since an earlier task may yet remove the cause.
    """
    act: Callable[[TaskItem, Finding], bool]
    """Repairs what `look` found, and says whether that changed anything."""
    remove: Callable[[TaskItem], bool] | None = None
    """Undoes the item, from its mark alone. It is called only if the plan showed what `foresee` still says."""
    foresee: Callable[[TaskItem, Collection[str]], Finding | None] = lambda task_item, wanted: Finding("remove")
    """What `remove` would do, if anything. It is also given the keys of the marks that are to stay."""
    forget: Callable[[TaskItem], None] = lambda task_item: None
    """Clears away Moorage's own files, whether or not anything was removed."""
    output: Callable[[TaskItem], str | None] | None = None
    """What the item printed when it last ran, for a driver whose output can be a setting."""
    supply: Callable[[Args, str], bytes] | None = None
    """Answers an item's `ask`, on the controller."""

    either: tuple[str, ...] = ()
    """Keys of which a task must have exactly one."""
    complete: Callable[[Args], Args] = lambda args: args
    """Derives further arguments on the controller. It raises `Refused` for those that do not go together."""
    timeout: Callable[[Args], float] = lambda args: 120.0
    look_timeout: Callable[[Args], float] = lambda args: 0.0
    """The time that looking needs beyond the usual, as for a program that it runs."""
    part_keys: tuple[str, ...] = ()
    """Keys that each name a file which is an item of its own, with that file as `path` and the key as `part`."""
    identity: Callable[[Args], str] = lambda args: ""
    """What it manages, if only one task on a host may. This names its mark, and so must never change."""
    is_directory: Callable[[Args], bool] = lambda args: False
    """Whether, by its arguments or its mark, it manages a directory that may hold other tasks' files."""
    watches: tuple[Watch, ...] = ()
    """The strongest action comes first."""
    minor_actions: tuple[str, ...] = ()
    """The actions that a watched task's change makes needless."""
    attached: Attached | None = None
    takes_input: bool = False
    """Whether `input` can name a translator, whose result it then gets."""
    view_as_input: bool = False
    """Whether it gets the component's whole view when it names no translator."""
    keeps_running: bool = False
    """Whether it starts something that stays up, so that taking it off all its hosts needs a grant."""
    removal_needs_grant: bool = False
    """Whether taking an item away revokes access or takes data out of reach."""
    refuses_the_run: bool = False
    """Whether a finding that blocks it is a fault, for which the run is refused before any step."""
    on_every_host: bool = False
    """Whether it makes no sense with `once`."""
    one_off: bool = False
    """Whether it does something, as against keeping something so. With `once`, another host does not repeat it."""
    writes_file: bool = False
    """Whether it manages the whole file at its `path`."""
    edits_file: Callable[[Args], str] = lambda args: ""
    """The path of a file of which it manages only some lines. No other task may give that file its content."""
    disturbed: Callable[[Args, list[str], list[str]], bool] | None = None
    """For an edit: by its mark, whether changing a file from the first lines to the second would undo it."""
    shown_content: Callable[[Args], str | None] = lambda args: None
    """The text that a plan's diff sets against a finding's `old`. It is given what `label` is given."""
    takes_over: bool = False
    """Whether its job has `leaving`: the keys of the component's marks of this driver that are about to go.

    All edits count as one driver. The job also has `staying`: the digest of each such item that the host is to have.
    """


def lazily(function: str) -> Callable[..., Any]:
    """`MODULE:NAME`, imported when it is first called. Most runs only look, and loading code is most of their time."""
    module, _, name = function.partition(":")
    return lambda *arguments: getattr(import_module(module), name)(*arguments)


def command_label(words: Any) -> str:
    """A list of words on one line, quoted as for a shell."""
    import shlex

    if not isinstance(words, list):
        return str(words)
    flat = [str(word) for item in words for word in (item if isinstance(item, list) else [item])]
    # A mask such as <secret> is not quoted.
    line = " ".join(word if word.startswith("<") else shlex.quote(word) for word in flat)
    shortened = " ".join(line[:200].split())
    return shortened if len(line) <= 200 else f"{shortened} …"

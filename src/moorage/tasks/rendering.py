"""A task as it is on one host: its links evaluated over the component's view."""

import hashlib
import os
import threading
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from moorage.base.errors import Fault, InputError, Position
from moorage.base.fields import kind_of
from moorage.base.redaction import texts_in
from moorage.base.values import MASK, Pending, Secret
from moorage.tasks.attachments import content_of, sha256_of
from moorage.tasks.deferred import DeferredText, Room
from moorage.tasks.inputs import link_of
from moorage.tasks.model import Task
from moorage.tasks.names import unseen
from moorage.tasks.parts import parts_of, writes_into_its_source
from moorage.tasks.remote.declaration import Args, Type
from moorage.tasks.secrecy import secret_parts
from moorage.tasks.shapes import Misshapen, checked, completed
from moorage.views.language.links import Link
from moorage.views.language.scope import (
    VARIES,
    FileError,
    LinkError,
    Overrun,
    Scope,
    Withheld,
    lookup,
    plain,
)
from moorage.views.model import translator_setting
from moorage.views.records import Record, SparseRecord, facts_of, host_record, no_value
from moorage.views.site_filters.model import FILTERS
from moorage.views.stored import ABSENT, Views

if TYPE_CHECKING:
    from moorage.tasks.dialect.scope import Dialect

_RENDERING_AGAIN = threading.Lock()
"""Hosts' threads ask for deferred texts, and a component's renderers share their workings."""


class Item(NamedTuple):
    args: Args
    shown: Args
    """The arguments as they were written, with links evaluated but secrets masked."""
    secret: frozenset[str]
    """The arguments that hold one."""
    digest: str
    suffix: str
    """Tells the items of `each` apart."""
    label: str
    """What a plan calls it."""
    confided: tuple[str, ...] = ()
    """The texts in its arguments that came from secrets."""

    @property
    def secret_tags(self) -> list[str]:
        """Enough of each secret's hash to tell that it has changed, and too little to find it by."""
        return sorted({digest_of([self.label, text])[:5] for text in self.confided})


class Rendered(NamedTuple):
    """With `pending` there are no items yet, and `shown` is what is known of the first."""

    task: Task
    items: list[Item]
    pending: Pending | None = None
    shown: Args = {}  # noqa: RUF012
    fault: Fault | None = None
    overran: bool = False


class Workings:
    """What the renderers of one component share, on all its hosts in one revision."""

    def __init__(self, views: Views, component: str) -> None:
        self.views = views
        self.component = component
        self.names = dict.fromkeys(views.templates[component].public())
        self.bare_names = self.names.keys() - {component, "self", "host", "item"}
        """The settings whose names mean nothing else."""
        self.shared: dict[Any, Any] = {}
        self._links: dict[tuple[int, str], tuple[Task, Link]] = {}

    def link(self, task: Task, key: str) -> Link:
        if (id(task), key) not in self._links:
            self._links[id(task), key] = task, link_of(task, key)
        return self._links[id(task), key][1]


class _TaskScope(Scope):
    def __init__(self, workings: Workings, host: str, dialect: "Dialect | None") -> None:
        super().__init__()
        self._workings = workings
        self._dialect = dialect
        self._host_name = host
        self.component, self.item = workings.component, ABSENT
        self.view = workings.views.view(self.component, host) or {}
        self.shared = None if dialect else workings.shared

    @cached_property
    def own(self) -> SparseRecord:
        return SparseRecord(self.component, self._workings.names, self._setting, self.view.__contains__)

    @cached_property
    def _host(self) -> Record:
        views, host = self._workings.views, self._host_name
        return host_record(host, views.hosts[host], lambda: self.open(facts_of(views.revision, host)))

    def source_of(self, name: str, attribute: str | None) -> Any:
        if name in (self.component, "self"):
            return self.view.get(attribute, ABSENT) if attribute else VARIES
        if name == "item" and self.item is not ABSENT:
            return self.item
        return VARIES if name == "host" else self.view.get(name, ABSENT)

    def _setting(self, name: str) -> Any:
        if name not in self.view:
            raise no_value(self.component, name)
        return self.open(self.view[name])

    def read(self, name: str, attribute: str | None) -> Any:
        if name in self._workings.bare_names and name in self.view:
            value = self.open(self.view[name])
        elif name in (self.component, "self", "host"):
            value = self._host if name == "host" else self.own
        elif name == "item" and self.item is not ABSENT:
            value = self.open(self.item)
        elif self._dialect and name not in self.own:
            value = self._dialect.read(self, self._host_name, name)
        elif self.own.declares(name):
            value = self.own[name]
        else:
            raise unseen(name, self.component, self.own)
        return value if attribute is None else lookup(value, attribute)

    def filter_code(self) -> Any:
        return self.view.get(FILTERS, {})

    def evaluate(self, task: Task, key: str) -> Any:
        if self._dialect and task.in_dialect(key):
            return self._dialect.render(self, self._host_name, task, self.item)
        return self._workings.link(task, key).evaluate(self)


def fault_of(task: Task, component: str, key: str, error: LinkError) -> Fault:
    at = task.places.get(key, task.at)
    line = at.line + max(error.line - 1, 0) if key in task.verbatim else at.line
    if isinstance(error, FileError):
        at, line = Position(error.file), max(error.line, 1)
    what = f"'{key}' " if isinstance(error, Misshapen) else ""
    return Fault(Position(at.file, line), f"task {component}.{task.name}: {what}{error.message}", error.cure)


class Renderer:
    """Renders one component's tasks on one host. Local hosts' relative paths start from `base`."""

    def __init__(self, workings: Workings, host: str, base: Path, room: Room, dialect: "Dialect | None" = None) -> None:
        self._room = room
        self._scope = _TaskScope(workings, host, dialect)
        self._local = workings.views.hosts[host].local
        self._base = base
        self._key = ""

    def render(self, task: Task) -> Rendered:
        self._scope.item = ABSENT
        try:
            items = []
            for item, suffix in self._each(task):
                self._scope.item = item
                if not task.when or self._holds(task):
                    items += self._parts(task, self._item(task, suffix))
            return Rendered(task, items)
        except Withheld as withheld:
            assert isinstance(withheld.value, Pending)
            if task.each is not None and self._scope.item is ABSENT:
                self._scope.item = withheld.value
            return Rendered(task, [], withheld.value, self._shown(task))
        except LinkError as error:
            return self._failed(task, error)

    def check_content(self, task: Task) -> Rendered | None:
        """The task with its fault, if evaluating its content fails."""
        try:
            for item, _ in self._each(task):
                self._scope.item = item
                if not task.when or self._holds(task):
                    self._evaluate(task, "content")
        except Withheld:
            return None
        except LinkError as error:
            return self._failed(task, error) if self._key == "content" else None
        return None

    def _failed(self, task: Task, error: LinkError) -> Rendered:
        fault = fault_of(task, self._scope.component, self._key, error)
        return Rendered(task, [], fault=fault, overran=isinstance(error, Overrun))

    def _parts(self, task: Task, item: Item) -> list[Item]:
        if self._local and writes_into_its_source(task, item, self._base):
            self._key = "path"
            raise Misshapen("would put the copy into its own 'source'", "name a directory outside that")
        return parts_of(task, item)

    def _evaluate(self, task: Task, key: str) -> Any:
        self._key = key
        value = self._scope.evaluate(task, key)
        if type(task.args.get(key)) is Secret:
            self._scope.open(task.args[key])
        return value

    def _holds(self, task: Task) -> bool:
        if isinstance(value := self._evaluate(task, "when"), str) and value.strip().lower() in ("true", "false"):
            raise Misshapen("must be one expression, and gives text", "write it as in when: self.port > 1024")
        return bool(value)

    def _each(self, task: Task) -> list[tuple[Any, str]]:
        if task.each is None:
            return [(ABSENT, "")]
        if not isinstance(items := self._evaluate(task, "each"), list):
            raise Misshapen(f"must be a list, but is {kind_of(items)}", "for a mapping, write | dictsort")
        if self._scope.secret:
            return [(Secret(item), str(index)) for index, item in enumerate(items)]
        seen, found = Counter[str](), []
        for item in items:
            suffix = digest_of(item)[:8]
            found.append((item, suffix + (f"-{seen[suffix]}" if seen[suffix] else "")))
            seen[suffix] += 1
        return found

    def _item(self, task: Task, suffix: str) -> Item:
        driver, scope = task.declaration, self._scope
        args, values, secret = {}, {}, set()
        for key in task.args:
            values[key] = self._evaluate(task, key) if key in driver.keys else task.args[key]
            secret |= {key} if scope.secret and key in driver.keys else set()
            args[key] = checked(driver.keys[key].shape, values[key]) if key in driver.keys else str(values[key])
        self._key, scope.secret = "input", False
        if task.input or driver.view_as_input:
            args["input"] = scope.open(scope.view[translator_setting(task.input)]) if task.input else plain(scope.own)
            secret |= {"input"} if scope.secret else set()
        if driver.attached and task.attachments:
            hashes = {name: sha256_of(attachment) for name, attachment in task.attachments.items()}
            args["sha256"] = digest_of(hashes) if "main" in args else next(iter(hashes.values()))
            secret |= {driver.attached.key} if any(each.secret for each in task.attachments.values()) else set()
        shown = self._shown(task) if secret else values
        confided = tuple(self._confided(task, values, shown, args.get("input"))) if secret else ()
        self._key = ""
        args = completed(driver, args)
        ignored = {name for name, key in driver.keys.items() if not key.in_digest}
        digest = digest_of({key: value for key, value in sorted(args.items()) if key not in ignored})
        if task.input and "content" in args:
            shown["content"] = f"{MASK}\n" if "input" in secret else args["content"]
        if driver.writes_file and type(values.get("content")) is str and not self._room.takes(values["content"]):
            args["content"] = DeferredText(args["sha256"], partial(self._content, task, scope.item, masked=False))
            shown["content"] = DeferredText(args["sha256"], partial(self._content, task, scope.item, masked=True))
        return Item(self._located(task, args), shown, frozenset(secret), digest, suffix, driver.label(shown), confided)

    def _content(self, task: Task, item: Any, *, masked: bool) -> str:
        with _RENDERING_AGAIN:
            self._scope.item = item
            try:
                return str(self._shown(task)["content"] if masked else self._evaluate(task, "content"))
            except LinkError as error:
                raise InputError(fault_of(task, self._scope.component, "content", error)) from None

    def _confided(self, task: Task, values: Args, shown: Args, data: Any) -> Iterator[str]:
        """`data` is its input. Where that has a setting that is no secret, it has no secret."""
        for key in values.keys() & task.declaration.keys.keys():
            yield from secret_parts(values[key], shown[key])
        view = self._scope.view
        if data is not None and (not task.input or type(view[translator_setting(task.input)]) is Secret):
            public = [value for value in view.values() if type(value) not in (Secret, Pending)]
            yield from set(texts_in(data)) - set(texts_in(public))
        yield from (content_of(each).decode(errors="replace") for each in task.attachments.values() if each.secret)

    def _shown(self, task: Task) -> Args:
        shown = {}
        self._scope.preview = True
        for key in task.args:
            try:
                shown[key] = self._evaluate(task, key)
            except Withheld as withheld:
                shown[key] = withheld.text
            except LinkError:
                shown[key] = "…"
        self._scope.preview = False
        return shown

    def _located(self, task: Task, args: Args) -> Args:
        folder = os.path.normpath(self._base / task.folder)
        # The working directory comes last, since a guard's relative path starts from it as it was written.
        for key in sorted(task.keys_of_type(Type.PATH), key=lambda name: name == "cwd"):
            self._key, path = key, args[key]
            if not path.startswith(("/", "~/")):
                start = args["cwd"] if key != "cwd" and "cwd" in args else folder if self._local else ""
                if not start:
                    raise Misshapen("must be an absolute path on a host reached by SSH", "start it with / or ~/")
                path = os.path.join(start if start.startswith(("/", "~/")) else os.path.join(folder, start), path)
            args[key] = os.path.normpath(path).replace("//", "/")
        default = "/" if "user" in args else folder if self._local else ""
        return args | {"cwd": args.get("cwd", default), "component": self._scope.component}


def _deferred_text(value: object) -> str:
    if not isinstance(value, DeferredText):
        raise NotImplementedError
    return str(value)


def digest_of(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, enc_hook=_deferred_text)).hexdigest()

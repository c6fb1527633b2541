"""A task as it is on one host: its links evaluated over the component's view."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from moorage.base.errors import Fault, Position
from moorage.base.fields import kind_of
from moorage.base.redaction import texts_in
from moorage.base.values import MASK, Pending, Secret, same
from moorage.tasks.attachments import content_of, sha256_of
from moorage.tasks.dialect.names import SHARED, VARS, setting_for
from moorage.tasks.model import Task
from moorage.tasks.names import unseen, written
from moorage.tasks.parts import parts_of, writes_into_its_source
from moorage.tasks.remote.declaration import Args, Type
from moorage.tasks.secrecy import secret_parts
from moorage.tasks.shapes import Misshapen, checked, completed
from moorage.views.language.links import Link, compile_link, compile_text
from moorage.views.language.scope import FileError, LinkError, Overrun, Reference, Scope, Withheld, lookup, plain
from moorage.views.model import translator_setting
from moorage.views.records import SparseRecord, facts_of, host_record, no_value
from moorage.views.site_filters.model import FILTERS
from moorage.views.stored import ABSENT, Views

if TYPE_CHECKING:
    from moorage.tasks.dialect.scope import Dialect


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


class Rendered(NamedTuple):
    """With `pending` there are no items yet, and `shown` is what is known of the first."""

    task: Task
    items: list[Item]
    pending: Pending | None = None
    shown: Args = {}  # noqa: RUF012
    fault: Fault | None = None
    overran: bool = False


class _TaskScope(Scope):
    def __init__(self, views: Views, component: str, host: str, dialect: "Dialect | None") -> None:
        super().__init__()
        self._dialect = dialect
        self._host_name = host
        self.component, self.item = component, ABSENT
        self.view = views.view(component, host) or {}
        names = dict.fromkeys(views.templates[component].public())
        self.own = SparseRecord(component, names, self._setting, self.view.__contains__)
        self._host = host_record(host, views.hosts[host], lambda: self.open(facts_of(views.revision, host)))

    def _setting(self, name: str) -> Any:
        if name not in self.view:
            raise no_value(self.component, name)
        return self.open(self.view[name])

    def read(self, name: str, attribute: str | None) -> Any:
        if name in (self.component, "self", "host"):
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
        return link_of(task, key).evaluate(self)


def references_in(task: Task, key: str) -> tuple[Reference, ...]:
    """A template in the dialect may well name what is nowhere declared, and so each of its names counts as local."""
    if task.source and task.in_dialect(key):
        return tuple(Reference(setting_for(name), None, guarded=True, local=True) for name in task.source.variables)
    return link_of(task, key).references


def tells_of_others(tasks: Iterable[Task]) -> bool:
    """Whether a component's tasks may read other hosts than their own."""
    for task in (task for task in tasks if task.dialect):
        keys = (*(key for key in task.args if key in task.declaration.keys), "when", "each")
        if any(each.name in SHARED or each.name == VARS for key in keys for each in references_in(task, key)):
            return True
    return False


def link_of(task: Task, key: str) -> Link:
    text = written(task, key)
    return (
        compile_text(text) if key in task.keys_of_type(Type.CONTENT) and isinstance(text, str) else compile_link(text)
    )


def fault_of(task: Task, component: str, key: str, error: LinkError) -> Fault:
    at = task.places.get(key, task.at)
    line = at.line + max(error.line - 1, 0) if key in task.verbatim else at.line
    if isinstance(error, FileError):
        at, line = Position(error.file), max(error.line, 1)
    what = f"'{key}' " if isinstance(error, Misshapen) else ""
    return Fault(Position(at.file, line), f"task {component}.{task.name}: {what}{error.message}", error.cure)


class Renderer:
    """Renders one component's tasks on one host. Local hosts' relative paths start from `base`."""

    def __init__(self, views: Views, component: str, host: str, base: Path, dialect: "Dialect | None" = None) -> None:
        self._scope = _TaskScope(views, component, host, dialect)
        self._local = views.hosts[host].local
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
        return Item(self._located(task, args), shown, frozenset(secret), digest, suffix, driver.label(shown), confided)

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


class Renderings:
    """Keeps each host's tasks while all that they are made from is the same, in whichever revision.

    One `apply` checks and plans its revision twice: as a preview, and then as committed.
    """

    def __init__(self, base: Path) -> None:
        self.base = base
        self.confided: dict[str, set[str]] = {}
        """By host, the texts that came from secrets, in all that has been rendered."""
        self._kept: dict[tuple[str, str], tuple[list[Any], list[Rendered]]] = {}
        self._dialects: dict[str, tuple[Views, Dialect, bool]] = {}
        """By component: the views that it was last asked about, and whether its tasks read other hosts."""

    def of(
        self, views: Views, component: str, host: str, tasks: tuple[Task, ...], overruns: dict[str, Rendered]
    ) -> list[Rendered]:
        """`overruns` are the tasks that passed a limit on another host, and are not tried again."""
        inputs = [list(tasks), views.view(component, host), views.hosts[host], facts_of(views.revision, host)]
        dialect = None
        if any(task.dialect for task in tasks):
            dialect, reads_others = self._dialect(views, component, tasks)
            inputs.append(dialect if reads_others else dialect.inventory.views_on(host))
        before, found = self._kept.get((component, host), (None, []))
        if not same(before, inputs) or any(each.fault for each in found):
            renderer = Renderer(views, component, host, self.base, dialect)
            found = [overruns.get(task.name) or renderer.render(task) for task in tasks]
            self._kept[component, host] = inputs, found
            if texts := [text for each in found for item in each.items for text in item.confided]:
                self.confided.setdefault(host, set()).update(texts)
        overruns |= {each.task.name: each for each in found if each.overran}
        return found

    def _dialect(self, views: Views, component: str, tasks: tuple[Task, ...]) -> "tuple[Dialect, bool]":
        from moorage.tasks.dialect.scope import Dialect

        last = self._dialects.get(component)
        if not last or last[0] is not views:
            dialect = Dialect(views, component)
            reads_others = tells_of_others(tasks)
            if last and reads_others and dialect.inventory.is_like(last[1].inventory):
                dialect = last[1]
            last = self._dialects[component] = views, dialect, reads_others
        return last[1:]


def digest_of(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()

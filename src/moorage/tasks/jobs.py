"""Tasks as they are sent to hosts: which go where, under which marks, and watching what."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from moorage.base.values import MASK, shown
from moorage.engine.protocol import ComponentPlan, PlanContext, Probe
from moorage.hosts.calls import Call, host_call
from moorage.tasks.attachments import Blocks, blocks_in, content_of
from moorage.tasks.deferred import DeferredText, Texts
from moorage.tasks.inputs import tells_of_others
from moorage.tasks.model import KIND, Work
from moorage.tasks.remote import jobs as remote_jobs
from moorage.tasks.remote.declaration import TaskDriver
from moorage.tasks.remote.registry import module_of
from moorage.tasks.remote.task_item import LONGEST_DIFF, PREFIX, stamp_key
from moorage.tasks.rendering import Item, Rendered, digest_of
from moorage.tasks.renderings import Renderings
from moorage.views.model import SITE
from moorage.views.stored import Views

_SECONDS_FOR_A_BLOCK = 40


def works_of(views: Views) -> dict[str, Work]:
    return views.revision.intent.merged(KIND, Work).whole()


def identities(context: PlanContext) -> dict[str, str]:
    """The name that each component's marks bear: the first that it had, so that a rename moves nothing."""
    templates, owned = context.views.templates, context.owned
    names = {name: entry["identity"] for name, entry in owned.items()}
    for name in sorted(works_of(context.views).keys() - names.keys()):
        former = templates[name].renamed_from
        identity = names.pop(former) if former in names and former not in templates else name
        while identity in names.values():
            identity += "_"
        names[name] = identity
    return names


def key_by_name(driver: str, component: str, task: str) -> str:
    """The key of a mark that is named after its task, and not after what the task manages."""
    return f"{PREFIX}{driver} {component} {task}"


def with_drivers(call: Call, tasks: Iterable[Rendered]) -> Call:
    """The call, sent along with these tasks' drivers, so that the host need not ask for them."""
    return replace(call, modules=tuple({module_of(each.task.driver): None for each in tasks}))


class _Answers(Struct, frozen=True):
    """Passes an item's question to its driver's `supply`, with the item's arguments."""

    supply: Callable[[dict[str, Any], str], bytes]
    args: dict[str, dict[str, Any]]

    def __call__(self, question: str) -> bytes:
        key, text = json.decode(question, type=tuple[str, str])
        return self.supply(self.args[key], text)


class OnHost(Struct):
    """All that has been worked out for one host. It holds while nothing that the host's tasks read has changed."""

    rendered: dict[str, list[Rendered]] = {}
    """By component."""
    fingerprints: dict[tuple[str, str], str] = {}
    """By component and task."""
    wanted: set[str] | None = None
    staying: dict[str, str] | None = None
    probes: dict[Hashable, list[Probe]] = {}
    """Every pass of a survey asks for them again."""
    plans: dict[Hashable, tuple[list[Any], ComponentPlan]] = {}
    """The host's parts of components' plans, each after the answers that it was made from."""


class Jobs:
    """All of one revision's tasks. Each is rendered when it is first needed."""

    def __init__(
        self, views: Views, names: dict[str, str], renderings: Renderings, works: dict[str, Work] | None = None
    ) -> None:
        self.views, self.names, self._renderings = views, names, renderings
        self.works = works or works_of(views)
        self.base = renderings.base
        self.hosts: defaultdict[str, OnHost] = defaultdict(OnHost)
        self._overruns: dict[str, dict[str, Rendered]] = {}
        self._chosen: dict[tuple[str, int], str] = {}
        self._outputs: dict[str, dict[str, list[str]]] = {}

    def carry_over(self, earlier: "Jobs") -> None:
        """Keep what was worked out for the hosts that newly learned outputs or facts do not reach."""
        before, after = earlier.views, self.views
        if earlier.works is not self.works or earlier.names != self.names or before.templates is not after.templates:
            return
        if before.revision.members.differences(after.revision.members):
            return
        touched = before.revision.views.differences(after.revision.views) | before.hosts_seen_otherwise(after)
        tasks = [task for work in self.works.values() for task in work.tasks]
        if any(task.dialect for task in tasks) and (SITE in touched or tells_of_others(tasks)):
            return
        self.hosts.update((host, known) for host, known in earlier.hosts.items() if host not in touched)
        if any(self.chosen(*key) != host for key, host in earlier._chosen.items()):
            self.hosts.clear()

    @cached_property
    def members(self) -> dict[str, dict[str, None]]:
        return {
            name: dict.fromkeys(self.views.members(name) if work.tasks else ()) for name, work in self.works.items()
        }

    @cached_property
    def watches(self) -> dict[str, list[tuple[str, str]]]:
        """By component, the components and tasks that its tasks watch."""
        return {
            name: list(dict.fromkeys(watch[1:] for task in work.tasks for watch in task.watches))
            for name, work in self.works.items()
        }

    @cached_property
    def watched(self) -> set[tuple[str, str]]:
        return set().union(*self.watches.values())

    @cached_property
    def self_contained(self) -> set[str]:
        """The components whose tasks on one host depend on no other: none runs once, or watches another host."""
        once = {name for name, work in self.works.items() if any(task.once for task in work.tasks)}

        def is_beside(component: str, other: str) -> bool:
            return other == component or self.members[component].keys() <= self.members[other].keys()

        return {
            name
            for name, watches in self.watches.items()
            if name not in once and all(other not in once and is_beside(name, other) for other, _ in watches)
        }

    def on(self, component: str, host: str) -> list[Rendered]:
        """A component's tasks on a host. One that runs once has no items on the other hosts."""
        return [
            Rendered(each.task, []) if each.task.once and self.chosen(component, index) != host else each
            for index, each in enumerate(self._all(component, host))
        ]

    def chosen(self, component: str, index: int) -> str:
        """Where a task runs once: on the longest-serving host on which it has anything to do."""
        if (component, index) not in self._chosen:
            candidates = self.candidates(component, self.works[component].tasks[index].name)
            self._chosen[component, index] = next((host for host, _ in candidates), "")
        return self._chosen[component, index]

    def candidates(self, component: str, task: str) -> Iterator[tuple[str, Rendered]]:
        """The hosts on which a task has anything to do, the longest-serving first."""
        index = [each.name for each in self.works[component].tasks].index(task)
        results = ((host, self._all(component, host)[index]) for host in self.members[component])
        return ((host, each) for host, each in results if each.items or each.pending or each.fault)

    def confided(self, host: str) -> Collection[str]:
        return self._renderings.confided.get(host, ())

    def _all(self, component: str, host: str) -> list[Rendered]:
        if component not in (rendered := self.hosts[host].rendered):
            tasks, overruns = self.works[component].tasks, self._overruns.setdefault(component, {})
            rendered[component] = self._renderings.of(self.views, component, host, tasks, overruns)
        return rendered[component]

    def serial(self, component: str) -> int:
        work = self.works[component]
        share = max(math.floor(len(self.members[component]) * work.serial / 100), 1)
        return share if work.serial_percent else work.serial

    def outputs(self, component: str, task: str) -> list[str]:
        """The settings that hold what a task printed."""
        if component not in self._outputs:
            by_task = self._outputs[component] = {}
            for name, setting in self.views.templates[component].settings.items():
                if setting.output:
                    by_task.setdefault(setting.output.task, []).append(name)
        return self._outputs[component].get(task, [])

    def key(self, component: str, rendered: Rendered, item: Item) -> str:
        task = rendered.task
        identity = task.declaration.identity(item.args)
        if identity:
            return PREFIX + identity
        return f"{key_by_name(task.driver, self.names[component], task.name)} {item.suffix}".rstrip()

    def stamp_key(self, component: str, task: str) -> str:
        return stamp_key(f"{self.names[component]}.{task}")

    def wanted(self, host: str) -> set[str]:
        """The marks that belong on a host."""
        if (keys := self.hosts[host].wanted) is not None:
            return keys
        keys = self.hosts[host].wanted = set()
        for component in (name for name, members in self.members.items() if host in members):
            for rendered in self.on(component, host):
                keys.update(self.key(component, rendered, item) for item in rendered.items)
                if (component, rendered.task.name) in self.watched:
                    keys.add(self.stamp_key(component, rendered.task.name))
        return keys

    def header(self, component: str, task: str, driver: str) -> dict[str, Any]:
        names = {"component": self.names[component], "task": task, "driver": driver}
        return names | {"watched": (component, task) in self.watched, "watches": []}

    def job(self, component: str, host: str, rendered: Rendered, stamps: dict[str, str] | None) -> dict[str, Any]:
        """`stamps` are those of watched tasks on other hosts. Without them it is for a look, and needs no content."""
        task, watches = rendered.task, []
        for verb, other, name in task.watches:
            watched = f"{self.names[other]}.{name}"
            if self.is_local(other, name, host):
                watches.append([verb, watched, ""])
            elif stamps and watched in stamps:
                watches.append([verb, watched, stamps[watched]])
        items = [
            {"key": self.key(component, rendered, item), "label": item.label}
            | {"digest": item.digest, "args": _args(rendered, item, content=stamps is not None)}
            for item in rendered.items
        ]
        settings = [self.views.templates[component].settings[name] for name in self.outputs(component, task.name)]
        output = "plain" if settings else ""
        if any(setting.secret for setting in settings):
            output = "secret"
        job = self.header(component, task.name, task.driver) | {"watches": watches, "output": output, "items": items}
        return job | {"staying": self._staying(host)} if task.declaration.takes_over else job

    def _staying(self, host: str) -> dict[str, str]:
        """By the key of its mark, the digest of each item on a host whose driver takes over from others."""
        if (known := self.hosts[host]).staying is None:
            known.staying = {
                self.key(component, rendered, item): item.digest
                for component, members in self.members.items()
                if host in members
                for rendered in self.on(component, host)
                if rendered.task.declaration.takes_over
                for item in rendered.items
            }
        return known.staying

    def fingerprint(self, component: str, host: str, rendered: Rendered) -> str:
        """A digest of all that a task is made from, except its secrets."""
        known = self.hosts[host].fingerprints
        if (key := (component, rendered.task.name)) not in known:
            known[key] = self._fingerprint(component, host, rendered)
        return known[key]

    def _fingerprint(self, component: str, host: str, rendered: Rendered) -> str:
        task, settings = rendered.task, self.views.templates[component].settings.values()
        written = (
            task.driver,
            {key: shown(value) for key, value in task.args.items()},
            task.when,
            task.each,
            task.input,
            [each.sha256 for each in task.attachments.values()],
        )
        view = {name: shown(value) for name, value in (self.views.view(component, host) or {}).items()}
        translators = [setting.translator for setting in settings if setting.translator and task.input]
        return digest_of([written, view, translators, [item.shown for item in rendered.items]])

    def is_local(self, component: str, task: str, host: str) -> bool:
        """Whether a watched task runs on the watcher's host. If not, a change on any of its hosts counts."""
        index, found = next((i, each) for i, each in enumerate(self.works[component].tasks) if each.name == task)
        return host in self.members[component] and (not found.once or self.chosen(component, index) == host)

    def call(self, component: str, host: str, rendered: Rendered, stamps: dict[str, str], **more: Any) -> Call:
        """`more` is added to the job."""
        timeout = sum(rendered.task.declaration.timeout(item.args) for item in rendered.items)
        job = self.job(component, host, rendered, stamps) | more
        timeout += _SECONDS_FOR_A_BLOCK * sum(item["args"].get("blocks", 0) for item in job["items"])
        call = with_drivers(host_call(remote_jobs.act, timeout)(job=job), [rendered])
        if supply := rendered.task.declaration.supply:
            args = {self.key(component, rendered, item): item.args for item in rendered.items}
            return replace(call, supply=_Answers(supply, args))
        if texts := {item.digest: item.args["content"] for item in rendered.items if _is_deferred(item)}:
            return replace(call, supply=Texts(texts))
        return replace(call, supply=Blocks(rendered.task.attachments)) if rendered.task.attachments else call

    def inheritance(self, component: str, host: str, rendered: Rendered, stamps: dict[str, str]) -> Call:
        job = self.job(component, host, rendered, stamps)
        return host_call(remote_jobs.inherit)(job=job | {"items": [item | {"args": {}} for item in job["items"]]})


def _args(rendered: Rendered, item: Item, *, content: bool) -> dict[str, Any]:
    """An item's arguments as they are sent. A look needs no `content` for a whole file."""
    driver, attachments = rendered.task.declaration, rendered.task.attachments
    withheld = [name for name, key in driver.keys.items() if key.on_controller]
    args = {name: value for name, value in item.args.items() if name not in withheld}
    if item.secret:
        args["holds_secret"] = True
    if driver.writes_file:
        args |= {"masked": _masked_content(driver, item), "executable": None}
        args |= {"secret_tags": item.secret_tags} if item.secret else {}
        if not content or _is_deferred(item):
            args.pop("content", None)
        if content and _is_deferred(item):
            args |= {"attachment": item.digest, "blocks": 1}
    if driver.attached and driver.attached.with_files:
        args["executables"] = [name for name, attachment in attachments.items() if attachment.executable]
        if content:
            args["bytes"] = {name: content_of(attachment) for name, attachment in attachments.items()}
    elif attachments:
        name = args.get("attachment") or next(iter(attachments))
        args["executable"] = attachments[name].executable
        if attachments[name].streamed or "attachment" in args:
            args |= {"attachment": name, "blocks": blocks_in(attachments[name])}
        elif content:
            args["bytes"] = content_of(attachments[name])
    return args


def _is_deferred(item: Item) -> bool:
    return type(item.args.get("content")) is DeferredText


def _masked_content(driver: TaskDriver, item: Item) -> str | None:
    """None if the file holds no secret."""
    if driver.attached and driver.attached.key in item.secret:
        return f"{MASK}\n"
    return str(item.shown["content"])[: LONGEST_DIFF // 4] if item.secret & {"content", "input"} else None

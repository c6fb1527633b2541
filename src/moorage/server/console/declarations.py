"""How the declarations of two revisions differ."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import Any, Literal

import msgspec

from moorage.base.host import Host
from moorage.base.values import shown
from moorage.base.yamlout import dump
from moorage.ceph.model import SERVICE, Spec
from moorage.server.console.results import Declaration
from moorage.store.intent import LAYERS
from moorage.store.revision import Revision
from moorage.tasks.model import KIND, Task, Work
from moorage.views.precedence import is_value_kind

_MOST_LINES = 200


def declarations_changed(old: Revision, new: Revision) -> Iterator[Declaration]:
    """The declarations that differ, by name alone, since a declaration may hold a secret."""
    for layer in LAYERS:
        for kind in sorted(old.intent.kinds(layer) | new.intent.kinds(layer)):
            before, after = old.intent.declared(layer, kind), new.intent.declared(layer, kind)
            names = sorted(before.differences(after))
            was, now = before.some(names), after.some(names)
            for name in names:
                if is_value_kind(kind):
                    key = kind.partition(":")[2]
                    change = _change(name in was, name in now)
                    yield Declaration(kind="value", name=key, layer=layer, change=change, scope=name.split()[0])
                else:
                    # A stronger layer removes a declaration by holding None in its place.
                    change = _change(was.get(name) is not None, now.get(name) is not None)
                    yield Declaration(kind=kind, name=name, layer=layer, change=change)


def _change(existed: bool, exists: bool) -> Literal["added", "changed", "removed"]:
    if not exists:
        return "removed"
    return "changed" if existed else "added"


def diff_of(declaration: Declaration, old: Revision, new: Revision) -> str:
    """The lines in which tasks, a host or a Ceph spec differ. Secrets are masked, but a task's text may hold one."""
    before, after = (_lines(declaration, revision) for revision in (old, new))
    lines = ["@@ …" if line.startswith("@@") else line for line in unified_diff(before, after, lineterm="")][3:]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"@@ and {len(lines) - _MOST_LINES:,} more lines"]
    return "\n".join(lines)


def _lines(declaration: Declaration, revision: Revision) -> list[str]:
    if not (shape := {KIND: Work, SERVICE: Spec, "host": Host}.get(declaration.kind)):
        return []
    written: Any
    match revision.intent.declared(declaration.layer, declaration.kind, shape).get(declaration.name):
        case Work() as work:
            order = {"after": list(work.after), "serial": work.serial and f"{work.serial}{'%' * work.serial_percent}"}
            written = _given(order | {"on_remove": work.keep and "keep", "tasks": list(map(_task, work.tasks))})
        case Spec() as spec:
            written = spec.document
        case Host() as host:
            written = _given({key: getattr(host, key) for key in ("address", "labels", "addresses", "location")})
        case _:
            return []
    return dump(msgspec.json.decode(msgspec.json.encode(written, enc_hook=shown))).splitlines()


def _task(task: Task) -> dict[str, Any]:
    sources = {name or "source": attachment.sha256[:12] for name, attachment in task.attachments.items()}
    keys = {key: getattr(task, key) for key in ("when", "each", "once", "watches", "input", "barrier")}
    return {"name": task.name, task.driver: task.args} | _given(keys | {"digests of its sources": sources})


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}

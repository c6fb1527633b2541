"""One item of a task as its driver sees it on a host, and what the driver finds there."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from moorage.hosts.remote.context import Context, safe_name

PREFIX = "task "
LONGEST_DIFF = 256 << 10
_MOST_NAMED = 8

ADOPT = "adopt"
"""The action for what is as declared, and only lacks its mark."""
PROTECT = "protect"
"""The action that hides a secret from other users. It restarts nothing."""
BLOCKED = "blocked"
"""In place of an action, where the task must say more. The finding's detail says what."""
LEAVE = "leave"
"""The action for what we made, and is not ours to remove any more."""


def stamp_key(task: str) -> str:
    """The mark that changes whenever `COMPONENT.TASK` does, for the tasks that watch it."""
    return f"{PREFIX}stamp {task}"


def some_of(names: list[str], most: int = _MOST_NAMED) -> str:
    """The first few names, for a message."""
    shown = ", ".join(name if name.isprintable() else ascii(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


class TaskItem:
    """One item of a task. `job` is what all its items share."""

    def __init__(self, context: Context, job: dict[str, Any], item: dict[str, Any]) -> None:
        self.context = context
        self.job = job
        self.key: str = item["key"]
        self.label: str = item["label"]
        self.args: dict[str, Any] = item.get("args", {})
        self.digest: str = item.get("digest", "")

    @property
    def mark(self) -> dict[str, Any]:
        return self.context.marks.get(self.key) or {}

    @property
    def owner(self) -> dict[str, str]:
        return {name: self.job[name] for name in ("component", "task", "driver")}

    def note(self, **facts: Any) -> None:
        """Add to its mark, durably."""
        self.context.marks.set(self.key, {**self.mark, **facts, **self.owner, "label": self.label})

    def ask(self, question: str) -> bytes:
        """The answer of its driver's `supply`."""
        return self.context.fetch(json.dumps([self.key, question]))

    def drop(self, fact: str) -> None:
        self.context.marks.set(self.key, {name: value for name, value in self.mark.items() if name != fact})

    def changing(self) -> None:
        """Call just before a change, so that a restart is owed from that moment on."""
        if self.job["watched"]:
            stamp = dict(self.owner, driver="stamp", label="", stamp=os.urandom(8).hex())
            self.context.marks.set(stamp_key("{component}.{task}".format(**self.job)), stamp)

    def owed(self) -> str:
        """The strongest action that a watched task's change has asked for, and that is still due."""
        seen = self.mark.get("seen", {})
        return next((verb for verb, task, stamp in self._stamps() if stamp and stamp != seen.get(task)), "")

    def settle(self, **facts: Any) -> None:
        """Note that the item is now as declared, and owes nothing."""
        seen = {**self.mark.get("seen", {}), **{task: stamp for _, task, stamp in self._stamps()}}
        self.note(digest=self.digest, seen=seen, **facts)

    def private(self, suffix: str) -> str:
        """A path of its own, which only the user who applies can reach."""
        return os.path.join(self.context.folder, f"{self.name}.{suffix}")

    @property
    def name(self) -> str:
        return ".".join(map(safe_name, self.key.split(" ")[2:]))

    def _stamps(self) -> list[tuple[str, str, str]]:
        """Each watched task's action, name and stamp. The controller supplies those from other hosts."""
        marks = self.context.marks
        return [
            (verb, task, stamp or (marks.get(stamp_key(task)) or {}).get("stamp", ""))
            for verb, task, stamp in self.job["watches"]
        ]


class Finding(NamedTuple):
    """How an item differs from its declaration. `detail` is shown to users, and `old` only after masking."""

    action: str
    detail: str = ""
    old: str | None = None
    private: bool = False
    """`old` is someone else's, and not for everyone to read."""
    by_guard: bool = False
    """Whether the only reason for the action is that the task's guard does not hold."""
    new: str | None = None
    """What takes the place of `old`, where only the host can tell. It holds no secret."""
    needs_grant: bool = False
    """Whether the action deletes or hides data, or revokes access."""

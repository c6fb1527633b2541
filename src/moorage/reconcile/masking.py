"""Masking secrets in what hosts report."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from msgspec.structs import replace

from moorage.base.redaction import SHORTEST, Redactor
from moorage.base.values import MASK, Secret
from moorage.engine.protocol import Step
from moorage.engine.reasons import Obstacle
from moorage.hosts.calls import Reply
from moorage.views.model import SITE
from moorage.views.stored import Views

_LAST_LINES = 30
_LONGEST_LINE = 500
WITHHELD = "(its output is withheld: it may hold a secret that is too short to be masked)"


@runtime_checkable
class Confiding(Protocol):
    """A kind whose calls carry values that were computed from secrets, and so are in no view."""

    def confided(self, host: str) -> Collection[str]:
        """All such texts that it has made for a host so far."""


class _Secrets:
    """The secrets of one host."""

    def __init__(self, values: list[Any], confided: set[str]) -> None:
        self._values = values
        self.confided = confided
        self._diffs: dict[str, str] = {}
        scalars = {str(value) for value in values if type(value) in (str, int, float)}
        self.short = {text.strip() for text in scalars | confided if 0 < len(text.strip()) < SHORTEST}

    @cached_property
    def whole(self) -> Redactor:
        return Redactor([*self._values, *self.confided])

    @cached_property
    def in_part(self) -> Redactor:
        return Redactor(self._values, self.confided)

    def has_short(self, masked: str) -> bool:
        return any(text in part for part in masked.split(MASK) for text in self.short)

    def diff(self, diff: str) -> str:
        """A step that waits its turn is in the plan of every round."""
        if diff not in self._diffs:
            lines = diff.splitlines(keepends=True)
            self._diffs[diff] = "".join(self._removed(line) if line[0] == "-" else line for line in lines)
        return self._diffs[diff]

    def _removed(self, line: str) -> str:
        text = self.whole(line[1:])
        return f"-{MASK}\n" if self.has_short(text) else f"-{text}"


class Masker:
    """Masks the secrets that a host has been given, in any of the revisions that a run has seen."""

    def __init__(self, kinds: Iterable[object] = ()) -> None:
        self._kinds = [kind for kind in kinds if isinstance(kind, Confiding)]
        self._first: Views | None = None
        self._last: Views | None = None
        self._later: dict[str, list[Views]] = {}
        """By host, the revisions after the first in which its views changed."""
        self._secrets: dict[str, _Secrets] = {}

    def learn(self, views: Views) -> None:
        changed = self._last.revision.views.differences(views.revision.views) if self._last else {SITE}
        for host in changed:
            self._later.setdefault(host, []).append(views)
            self._secrets.pop(host, None)
        if SITE in changed:
            self._secrets.clear()
        self._first = self._first or views
        self._last = views

    def reply(self, host: str, reply: Reply) -> Reply:
        """The reply with its secrets masked. Output is shortened only afterwards, as half a secret would not match."""
        if not reply.error and not reply.output:
            return reply
        secrets = self._of(host)
        lines = secrets.in_part(reply.output).strip().splitlines()[-_LAST_LINES:]
        output = "\n".join(line[:_LONGEST_LINE] for line in lines)
        error = secrets.in_part(reply.error)
        for text in secrets.short:
            # The message is ours, so a secret in it is a word of a command line or a part of a path.
            error = re.sub(rf"(?<![^\W_])(?<!status ){re.escape(text)}(?![^\W_])", MASK, error)
        return replace(reply, error=error, output=WITHHELD if secrets.has_short(output) else output)

    def step(self, step: Step) -> Step:
        """The step, with what comes from its host masked: anyone may have put a secret there."""
        if step.quotes_its_host:
            secrets = self._of(step.host)
            blocked = step.blocked and Obstacle(secrets.in_part(str(step.blocked)))
            fault = step.fault and step.fault._replace(message=secrets.in_part(step.fault.message))
            step = replace(step, summary=secrets.whole(step.summary), blocked=blocked, fault=fault)
        if "\n-" not in step.diff:
            return step
        return replace(step, diff=self._of(step.host).diff(step.diff))

    def _of(self, host: str) -> _Secrets:
        confided = {text for kind in self._kinds for text in kind.confided(host)}
        if host not in self._secrets or self._secrets[host].confided != confided:
            first = [self._first] if self._first else []
            rows = (views.row(name) for name in (host, SITE) for views in (*first, *self._later.get(name, ())))
            values = (value for row in rows for _, view in row.values() for value in (view or {}).values())
            self._secrets[host] = _Secrets([value.reveal() for value in values if type(value) is Secret], confided)
        return self._secrets[host]

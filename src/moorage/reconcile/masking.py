"""Keeping secrets out of what hosts say."""

from msgspec.structs import replace

from moorage.base.redaction import Redactor
from moorage.base.values import Secret
from moorage.engine.protocol import Step
from moorage.hosts.calls import Reply
from moorage.views.model import SITE
from moorage.views.stored import Views

_LAST_LINES = 30
_LONGEST_LINE = 500


class Masker:
    """Knows the secrets that a host has been given, in any of the revisions that a run has seen."""

    def __init__(self) -> None:
        self._views: list[Views] = []
        self._redactors: dict[str, Redactor] = {}

    def learn(self, views: Views) -> None:
        if not any(views is known for known in self._views):
            self._views.append(views)
            self._redactors.clear()

    def text(self, host: str, text: str) -> str:
        if text and host not in self._redactors:
            rows = (views.row(name) for views in self._views for name in (host, SITE))
            values = (value for row in rows for _, view in row.values() for value in (view or {}).values())
            self._redactors[host] = Redactor(value.reveal() for value in values if type(value) is Secret)
        return text and self._redactors[host](text)

    def reply(self, host: str, reply: Reply) -> Reply:
        """Output is cut short only after masking, since half a secret would not be known."""
        lines = self.text(host, reply.output).strip().splitlines()[-_LAST_LINES:]
        output = "\n".join(line[:_LONGEST_LINE] for line in lines)
        return replace(reply, error=self.text(host, reply.error), output=output)

    def step(self, step: Step) -> Step:
        """A line that a diff takes away was written on the host, where anyone may have pasted a secret into it."""
        if "\n-" not in step.diff:
            return step
        lines = step.diff.splitlines(keepends=True)
        return replace(step, diff="".join(self.text(step.host, line) if line[0] == "-" else line for line in lines))

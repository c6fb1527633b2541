"""What a command printed, as the values of the settings that ask for it."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from moorage.base.redaction import Redactor
from moorage.base.values import Pending, Secret
from moorage.store.table import REMOVED
from moorage.tasks.jobs import Jobs
from moorage.tasks.rendering import Rendered
from moorage.views.language.scope import LinkError, plain
from moorage.views.model import Setting
from moorage.views.schema import read_text_value
from moorage.views.stored import output_kind, outputs


class Printed:
    """One task's output on one host. `text` is what the host has kept of it, and `refused` is by kind and host."""

    def __init__(
        self,
        jobs: Jobs,
        component: str,
        host: str,
        rendered: Rendered,
        text: str | None,
        refused: Mapping[tuple[str, str], str],
    ) -> None:
        task, view = rendered.task, jobs.views.view(component, host) or {}
        declared = jobs.views.templates[component].settings
        self.settings = {
            output_kind(f"{component}.{name}", generated=False): name for name in jobs.outputs(component, task.name)
        }
        self.refreshed = any((output := declared[name].output) and output.refresh for name in self.settings.values())
        self.problem = ""
        """Why it cannot be used."""
        self._hosts = jobs.members[component] if task.once else [host]
        self._values: dict[str, Any] = {}
        self._revision = jobs.views.revision
        for kind, name in self.settings.items() if rendered.items else ():
            if text is None:
                unknown = f"its guard holds, so it has never run, and {component}.{name} is unknown; remove the guard"
                self.problem = unknown if type(view[name]) is Pending else self.problem
            elif (kind, host) in refused:
                self.problem = f"what it printed was refused: {refused[kind, host]}"
            else:
                secret = bool(rendered.items[0].secret) or _holds_a_secret(text, view, jobs.confided(host))
                self._read(kind, text, declared[name], secret)

    def inherit(self, former: str) -> bool:
        """Take the values that it gave when it ran on another host, and say whether all of them are known."""
        for kind in self.settings:
            stored = outputs(self._revision, kind)
            known = (stored[host] for host in (former, *self._hosts) if host in stored)
            if (value := next(known, REMOVED)) is REMOVED:
                return False
            self._values[kind] = value
        self.problem = ""
        return True

    def _read(self, kind: str, text: str, setting: Setting, secret: bool) -> None:
        try:
            as_json = setting.output and setting.output.json
            value = plain(json.loads(text)) if as_json else read_text_value(text, setting.schema)
        except (ValueError, RecursionError, LinkError):
            self.problem = "what it printed is not valid JSON; mend the command, or write 'parse: text'"
        else:
            self._values[kind] = Secret(value) if secret or setting.hides(value) else value

    def publish(self, learned: dict[str, dict[str, Any]], *, current: bool) -> None:
        """Unless it is `current`, the settings are pending until the command has run."""
        values = self._values if current and not self.problem else dict.fromkeys(self.settings, REMOVED)
        for kind, value in values.items():
            learned.setdefault(kind, {}).update(dict.fromkeys(self._hosts, value))


def _holds_a_secret(text: str, view: dict[str, Any], confided: Collection[str]) -> bool:
    secrets = [each.reveal() for each in view.values() if type(each) is Secret]
    return Redactor([*secrets, *confided])(text) != text

"""Heat's stacks."""

import builtins
import json
import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from moorage.base.scalars import as_boolean
from moorage.base.text import read_text
from moorage.base.values import revealed
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Change, Raw, Record, empty, frozen, masked, over_hidden, plain
from moorage.cloud.core.resource_api import Fields, ResourceApi, segment
from moorage.cloud.settings import config_files

_ENDS = ("CREATE", "UPDATE", "CHECK", "RESUME", "SUSPEND", "SNAPSHOT", "RESTORE", "ADOPT")


class Stack(Record, frozen=True, kw_only=True):
    """A heat stack. A list leaves out `parameters` and `outputs`. `fault` is heat's reason for the status."""

    status: str = ""
    fault: str = ""
    description: str = ""
    parameters: Mapping[str, Any] = empty()
    outputs: Mapping[str, Any] = empty()
    tags: tuple[str, ...] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None


class _AsHeatReads(yaml.SafeLoader):
    """YAML 1.1, in which `no` is false, except that a date stays text."""


_AsHeatReads.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_template(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        name = os.fspath(value)
        text = read_text(Path(value).expanduser(), os.fspath(value))
        # Our own parser goes first: it reports a fault with its line, and bounds aliases.
        config_files.parse(text, name, "heat_template_version")
        try:
            value = json.loads(text if text.lstrip().startswith("{") else json.dumps(yaml.load(text, _AsHeatReads)))
        except (yaml.YAMLError, TypeError, ValueError):
            raise ValueError(f"one that heat can read, which {name} is not") from None
    if not isinstance(value, Mapping) or not value:
        raise ValueError("the path of a template, or a mapping")
    return frozen(value)


def _files(value: Any) -> Any:
    if not isinstance(value, Mapping) or not all(isinstance(text, str) for text in value.values()):
        raise ValueError("a mapping from the names that the template uses to their text")
    return frozen(value)


def _same(stored: Any, wanted: Any) -> bool:
    """Whether a parameter has the wanted value. Heat gives most parameters back as text."""
    if isinstance(wanted, tuple) and isinstance(stored, str):
        wanted = ",".join(map(str, wanted))
    truth = as_boolean(str(wanted)) if stored in ("True", "False") else None
    return stored in (wanted, str(wanted), str(truth))


class Stacks(Collection[Stack]):
    """Heat never shows a hidden parameter, so one that is given updates the stack each time."""

    _declared = ResourceApi(
        Stack, "stack", "orchestration", "/stacks", "stack", "stacks",
        wire={"name": "stack_name", "status": "stack_status", "fault": "stack_status_reason",
              "created_at": "creation_time", "updated_at": "updated_time"},
        derived={
            "outputs": lambda raw: {each["output_key"]: each.get("output_value") for each in raw.get("outputs") or ()},
            "parameters": lambda raw: {k: v for k, v in raw.get("parameters", {}).items() if not k.startswith("OS::")},
        },
        canonical={"parameters": masked},
        inputs={"template": read_template, "files": _files},
        fixed="name",
        editable="template files parameters tags",
        required="name template",
        found_by_name=True,
        brief_list=True,
        files="template",
        queries="",
        gone="DELETE_COMPLETE",
        ready=" ".join(f"{verb}_COMPLETE" for verb in _ENDS),
        failed=" ".join(f"{verb}_FAILED" for verb in (*_ENDS, "DELETE", "ROLLBACK")) + " ROLLBACK_COMPLETE",
    )  # fmt: skip

    def _item(self, record: Stack) -> str:
        return f"/stacks/{segment(record.name)}/{record.id}"

    def _look(self, ids: builtins.list[str], waited: float) -> Mapping[str, Stack]:
        return {found.id: found for identifier in ids if (found := self._by_id(identifier))}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(wanted, mark) | ({"tags": ",".join(wanted["tags"])} if "tags" in wanted else {})

    def _submit(self, wanted: Fields, mark: str) -> Stack:
        return self.get(self._unwrap(self._send("POST", "/stacks", json=self._body(wanted, mark)))["id"])

    def _diff(self, record: Stack, wanted: Fields) -> Diff:
        given = over_hidden(record.parameters, wanted.get("parameters", {}))
        differing = {key: it for key, it in given.items() if not _same(record.parameters.get(key), revealed(it))}
        diff = dict(super()._diff(record, {**wanted, "parameters": differing}))
        for name in wanted.keys() & {"template", "files"}:
            stored = self._send("GET", f"{self._item(record)}/{name}").json() or {}
            stored = stored if name == "template" else {key: stored.get(key) for key in wanted[name]}
            if stored != plain(wanted[name]):
                diff[name] = Change(frozen(stored), wanted[name])
        return diff

    def _changeable(self, record: Stack, wanted: Fields) -> Stack:
        # A change is how a stack that failed is mended.
        failed = record.status in self._api.failed.split()
        return record if failed and self._diff(record, wanted) else self._settled(record)

    def _converge(self, record: Stack, wanted: Fields, wait: bool, dry_run: bool) -> tuple[Stack, Diff]:
        if not (diff := self._diff(record, wanted)) or dry_run:
            return record, diff

        def began(now: Stack) -> bool:
            return (now.status, now.updated_at) != (record.status, record.updated_at)

        # A PATCH keeps whatever it does not mention, hidden parameters included.
        fields = without(wanted, "name")
        if "parameters" in fields:
            fields["parameters"] = over_hidden(record.parameters, fields["parameters"])
        body = self._body(fields, "")
        self._act(record, lambda: self._send("PATCH", self._item(record), json=body), began)
        return (self._until(record, self._is_settled, "to be updated") if wait else self.get(record)), diff

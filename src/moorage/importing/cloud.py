"""Writing `resources` for what a project of a cloud holds."""

import os
import re
from pathlib import Path
from typing import Any

import moorage.cloud
from moorage.base.errors import MoorageError, refusal
from moorage.base.fields import NAME, NAME_RULE
from moorage.base.results import Result
from moorage.base.yamlout import dump
from moorage.cloud import marks
from moorage.cloud.settings import config
from moorage.resources.clouds import environment
from moorage.resources.model import KIND, MACHINES_OWNER
from moorage.views.linked_values import has_markup
from moorage.views.model import RESERVED

_TIMEOUT = 600.0
_OPENS_MARKUP = re.compile(r"\{(?=[{%#])")
_CLOUDS_OWN = ("clouds", "secure", "clouds-public")


class ImportedCloud(Result):
    file: str
    component: str
    resources: dict[str, int]
    """How many were written, by collection."""
    notes: list[str]
    """What was left out, and why."""


def import_cloud(site: Path, cloud: str, region: str, component: str, *, take_over: bool) -> ImportedCloud:
    """Add one file to the site. The cloud is only read."""
    component = component or re.sub(r"\W", "_", cloud, flags=re.ASCII)
    if component in (*RESERVED, *_CLOUDS_OWN) or not NAME.fullmatch(component):
        raise refusal(f"a component cannot be named '{component}'", f"choose another with --component; {NAME_RULE}")
    path = site / f"{component}.yaml"
    if os.path.lexists(path):
        raise refusal(f"{path} exists already", "move it away, or choose another name with --component")
    settings = config.load(cloud, region or None, {}, environment(site))
    with moorage.cloud.Cloud(settings, "default", _TIMEOUT, 1, None, None) as connected:
        from moorage.cloud.declared.exporting import Export

        collections, notes = Export(connected, _is_not_of_machines).exported()
    declared: dict[str, Any] = {"cloud": cloud}
    if region:
        declared["region"] = region
    if take_over:
        declared["take_over"] = True
    if take_over and "default" in collections.get("security_groups", {}):
        # Neutron does not let a project delete it.
        declared["keep"] = ["security_groups.default"]
    _write(path, dump({KIND: {component: declared | {name: _entries(each) for name, each in collections.items()}}}))
    counts = {name: len(each) for name, each in collections.items()}
    return ImportedCloud(file=path.name, component=component, resources=counts, notes=notes)


def _is_not_of_machines(mark: str) -> bool:
    """What `machines:` has made has an owner already."""
    return not marks.owner_of(mark).startswith(MACHINES_OWNER)


def _entries(entries: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A key stands for the name, which would be read as a link too."""
    named = {key: {"name": key} | it if has_markup(key) else it for key, it in entries.items()}
    return {key: {field: _literal(value) for field, value in fields.items()} for key, fields in named.items()}


def _literal(value: Any) -> Any:
    """The value, such that nothing in it is read as a link."""

    def escaped(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: escaped(item) for key, item in node.items()}
        if isinstance(node, list):
            return [escaped(item) for item in node]
        return _OPENS_MARKUP.sub("{{ '{' }}", node) if isinstance(node, str) else node

    return escaped(value) if has_markup(value) else value


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise MoorageError(f"cannot write {path}: {error.strerror}; choose another directory") from None

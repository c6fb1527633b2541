"""Turning a person's edit of a mapping into a write that touches only the keys which were edited."""

from typing import Any

from moorage.base.errors import Faults, InputError
from moorage.base.values import same
from moorage.base.yamldoc import parse
from moorage.base.yamlout import dump
from moorage.views.language.scope import LinkError, plain
from moorage.views.merging import DELETE
from moorage.views.model import Setting
from moorage.views.schema import coerce

Mapping = dict[str, Any]


def edited_text(setting: Setting, was: str, now: str, current: Any) -> str:
    """What to `set`, where `was` has been edited to `now`, and the value has meanwhile become `current`."""
    before, after = _mapping(was, setting), _mapping(now, setting)
    if before is None or after is None or not isinstance(current, dict):
        return now
    return dump(_edits(before, after) if setting.deep else _rebased(before, after, current))


def _mapping(text: str, setting: Setting) -> Mapping | None:
    """A fault in the text is for the write to report."""
    faults = Faults()
    try:
        documents = parse(text, "", faults)
        value = plain(coerce(documents[0][0], setting.schema)) if len(documents) == 1 and not faults else None
    except (InputError, LinkError):
        return None
    return value if isinstance(value, dict) else None


def _edits(before: Mapping, after: Mapping) -> Mapping:
    """As `merge: deep` reads them."""
    edits: Mapping = {key: DELETE for key in before if key not in after}
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            if inner := _edits(before[key], value):
                edits[key] = inner
        elif key not in before or not same(before[key], value):
            edits[key] = value
    return edits


def _rebased(before: Mapping, after: Mapping, current: Mapping) -> Mapping:
    if same(before, current):
        return after
    rebased = {key: value for key, value in current.items() if key in after or key not in before}
    for key, value in after.items():
        if key in before and same(before[key], value):
            continue
        if all(isinstance(side.get(key), dict) for side in (before, after, current)):
            rebased[key] = _rebased(before[key], value, current[key])
        else:
            rebased[key] = value
    return rebased

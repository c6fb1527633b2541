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
    before, after = _parsed(was, setting), _parsed(now, setting)
    if setting.lists and isinstance(after, list):
        return dump(_in_place(after, setting))
    if not all(isinstance(side, dict) for side in (before, after, current)):
        return now
    return dump(_edits(before, after, setting) if setting.deep else _rebased(before, after, current))


def _parsed(text: str, setting: Setting) -> Any:
    """The text as a value, or None if it has a fault, which is for the write to report."""
    faults = Faults()
    try:
        documents = parse(text, "", faults)
        return plain(coerce(documents[0][0], setting.schema)) if len(documents) == 1 and not faults else None
    except (InputError, LinkError):
        return None


def _in_place(value: Any, setting: Setting) -> Any:
    """An edited value as it is to be set. A list replaces all the parts that it was joined from."""
    return [DELETE, *value] if setting.lists and isinstance(value, list) else value


def _edits(before: Mapping, after: Mapping, setting: Setting) -> Mapping:
    """The differences between two mappings, written as `merge: deep` reads them."""
    edits: Mapping = {key: DELETE for key in before if key not in after}
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            if inner := _edits(before[key], value, setting):
                edits[key] = inner
        elif key not in before or not same(before[key], value):
            edits[key] = _in_place(value, setting)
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

"""Carrying stored values and outputs over to a component's new version or name, and back."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.store.intent import LAYERS, Intent
from moorage.store.revision import Revision
from moorage.views.model import Migration, Template, split_key
from moorage.views.precedence import value_keys, value_kind
from moorage.views.stored import output_kind


def moves_of(old: Mapping[str, Template], new: Mapping[str, Template]) -> dict[str, str | None]:
    """The new key of each setting that is renamed, and None for each that is dropped."""
    moves: dict[str, str | None] = {}
    for name, template in new.items():
        former = name if name in old else template.renamed_from
        if former in old and (former == name or former not in new):
            for setting in old[former].settings:
                target = _migrated(setting, old[former].version, template)
                if (former, setting) != (name, target):
                    moves[f"{former}.{setting}"] = target and f"{name}.{target}"
    return moves


def carried_back(revision: Revision, past: Mapping[str, Template], now: Mapping[str, Template]) -> Revision:
    """The revision with its outputs under the names that they had before."""
    moves: dict[str, str | None] = {target: key for key, target in moves_of(past, now).items() if target}
    return replace(revision, outputs=_moved_outputs(revision, moves))


def _moved_outputs(revision: Revision, moves: dict[str, str | None]) -> dict[str, Any]:
    outputs = _moved(revision.outputs, moves, lambda key: output_kind(key, generated=True))
    return _moved(outputs, moves, lambda key: output_kind(key, generated=False))


def carried_over(
    revision: Revision, old: Mapping[str, Template], new: Mapping[str, Template], faults: Faults
) -> Revision:
    """The revision with its stored values and outputs under the names that the new templates give them."""
    if not (moves := moves_of(old, new)):
        return revision
    for layer in LAYERS[1:]:
        stored = value_keys(revision.intent, layer)
        targets = [moves.get(key, key) for key in stored]
        for key, target in zip(stored, targets, strict=True):
            if key in moves and target and targets.count(target) > 1:
                message = f"{key} would become {target}, which has values of its own in the {layer} layer"
                faults.add(new[split_key(target)[0]].at, message, "unset one of the two first")
    layers = {layer: _moved(kinds, moves, value_kind) for layer, kinds in revision.intent.layers.items()}
    return replace(revision, intent=Intent(layers), outputs=_moved_outputs(revision, moves))


def _migrated(setting: str, version: str, template: Template) -> str | None:
    """A setting's name after the migrations from a version on, or None if they drop it.

    Each is followed by the next in the list, until the name is one that the template has.

    One that leads only to the next one listed is followed by that.
    """
    sources = [migration.source for migration in template.migrations]
    if version == template.version or version not in sources:
        return setting
    steps: tuple[Migration, ...] = template.migrations[sources.index(version) :]
    for migration in steps:
        if setting in migration.drop:
            return None
        setting = migration.rename.get(setting, setting)
        if setting in template.settings:
            break
    return setting


def _moved(stored: dict[str, Any], moves: dict[str, str | None], kind: Callable[[str], str]) -> dict[str, Any]:
    arrived = {kind(target): stored[kind(key)] for key, target in moves.items() if target and kind(key) in stored}
    gone = set(map(kind, moves))
    return {name: value for name, value in stored.items() if name not in gone} | arrived

"""Edits of the files that are valid, but more likely a slip that loses or shows a secret."""

from collections.abc import Iterator

from moorage.base.errors import Fault, InputError, listing
from moorage.base.values import Pending, Secret
from moorage.store.intent import IMPLIED, LAYERS
from moorage.store.revision import Revision
from moorage.views.migrations import moves_of
from moorage.views.model import Template, split_key
from moorage.views.precedence import value_kind
from moorage.views.stored import Views, output_kind, outputs


def refuse_slips(old: Revision, new: Revision) -> None:
    before, after = Views.of(old), Views.of(new)
    if after.templates is before.templates:
        return
    if faults := [*_unstated_renames(before, after), *_exposed_secrets(before, after)]:
        raise InputError(*faults)


def _unstated_renames(before: Views, after: Views) -> Iterator[Fault]:
    """A fault for each new component that may be an old one renamed, and would lose its secrets and overrides."""
    new = {name: it for name, it in after.templates.items() if name not in before.templates}
    # No file could give an implied one a `renamed_from`.
    new = {
        name: it
        for name, it in new.items()
        if name not in after.revision.intent.declared(IMPLIED, "template", Template)
    }
    claimed = {template.renamed_from for template in new.values()}
    gone = {name: it for name, it in before.templates.items() if name not in after.templates and name not in claimed}
    for former, was in gone.items():
        stored = _stored_settings(before.revision, former, was)
        for name, template in new.items():
            alike = stored and was.settings.keys() == template.settings.keys()
            if template.renamed_from not in before.templates and (alike or was.renamed_from == name):
                at_stake = f", which holds {listing(stored)}" if stored else ""
                message = f"{name} could be a new component, or a new name for {former}{at_stake}"
                cure = f"add `renamed_from: {former}`, or first commit the site without either"
                yield Fault(template.at, message, cure)


def _stored_settings(revision: Revision, component: str, template: Template) -> list[str]:
    """The settings whose values only the store has."""

    def is_stored(key: str) -> bool:
        learned = any(outputs(revision, output_kind(key, generated=it)) for it in (True, False))
        return learned or any(revision.intent.declared(layer, value_kind(key)) for layer in LAYERS[1:])

    return [setting for setting in template.public() if is_stored(f"{component}.{setting}")]


def _exposed_secrets(before: Views, after: Views) -> Iterator[Fault]:
    moves = moves_of(before.templates, after.templates)
    secrets = (
        f"{name}.{key}" for name, it in before.templates.items() for key in it.public() if it.settings[key].secret
    )
    for key in secrets:
        component, name = split_key(moves.get(key, key) or "")
        setting = after.templates[component].settings.get(name) if component in after.templates else None
        if not setting or setting.secret or setting.not_secret:
            continue
        views = (after.view(component, host) or {} for host in after.members(component))
        if any(name in view and type(view[name]) not in (Secret, Pending) for view in views):
            cure = "put `secret: true` back, or write `secret: false` to show it"
            yield Fault(setting.at, f"{component}.{name} was secret, and would now be stored and shown in clear", cure)

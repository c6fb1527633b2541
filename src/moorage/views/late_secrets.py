"""A value that has become a secret was one all along, so the revisions before that are read with it sealed."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from moorage.base.errors import Fault
from moorage.base.values import Pending, Secret
from moorage.store.blobs import Ref
from moorage.store.intent import LAYERS, Intent
from moorage.store.revision import Revision
from moorage.store.table import Table
from moorage.views.draft import Key
from moorage.views.migrations import moves_of
from moorage.views.model import Template
from moorage.views.precedence import value_kind
from moorage.views.stored import ABSENT, Change, Views, output_kind


def late_secrets(past: Revision, later: Iterable[Revision]) -> dict[str, bool]:
    """The settings that are not secret in a revision and are in a later one, under whichever name.

    Each comes with whether it is declared so there, and does not only link to a secret.
    """
    before, found = past.templates.of(Template), dict[str, bool]()
    names: dict[str, set[str]] | None = None
    linked: set[str] = set()
    for revision in later:
        templates = revision.templates.of(Template)
        if not templates.differences(before):
            continue
        if names is None:
            # One that links to a secret may do so on only some of its hosts.
            names = {key: {key} for key in _keys(before).keys() - _declared_secret(before)}
            linked = _secret_keys(past)
        moves = moves_of(before.whole(), templates.whole())
        secret, declared = _secret_keys(revision), _declared_secret(templates)
        for key, aliases in names.items():
            aliases.update([target for alias in aliases if (target := moves.get(alias))])
            if not declared.isdisjoint(aliases):
                found[key] = True
            elif key not in linked and not secret.isdisjoint(aliases):
                found.setdefault(key, False)
        before = templates
    return found


def with_dependants(revision: Revision, keys: Collection[str]) -> set[str]:
    """Some settings, and all that may have been made from them."""
    if not keys:
        return set()
    readers: dict[str, list[str]] = {}
    for reader, read in (*_reads(revision), *_task_reads(revision.templates.of(Template))):
        readers.setdefault(read, []).append(reader)
    found, waiting = set(keys), list(keys)
    for key in waiting:
        new = set(readers.get(key, ())) - found
        found |= new
        waiting += new
    return found


def sealed_past(past: Revision, later: Iterable[Revision]) -> Revision:
    """A past revision as it would be if the settings that later became secret had been secret from the start."""
    if not (late := late_secrets(past, later)):
        return past
    templates, keys, outputs = past.templates.of(Template), with_dependants(past, late), dict(past.outputs)
    settings = _keys(templates)
    for kind in outputs.keys() & {output_kind(key, generated=made) for key in keys for made in (False, True)}:
        outputs[kind] = sealed_table(outputs[kind])
    return replace(
        past,
        intent=_sealed_intent(past.intent, keys, [settings[key] for key, declared in late.items() if declared]),
        outputs=outputs,
        templates=_declaring(templates, [settings[key] for key in late]),
        views=_sealed_views(past, [settings[key] for key in keys]),
    )


def sealed_changes(changes: list[Change], old: Revision, new: Revision) -> list[Change]:
    """The changes, with the old value sealed wherever the new revision makes the setting secret."""
    if not (keys := with_dependants(old, late_secrets(old, [new]))):
        return changes
    return [_with_old_sealed(it) if f"{it.component}.{it.setting}" in keys else it for it in changes]


def _with_old_sealed(change: Change) -> Change:
    return change if change.old is ABSENT else change._replace(old=sealed(change.old))


def sealed(value: Any) -> Any:
    return value if type(value) in (Secret, Pending) else Secret(value)


def sealed_table(table: Table[Any]) -> Table[Any]:
    return table.updated({name: Secret(v) for name, v in table.items() if type(v) not in (Secret, Pending)})


def advice(old: Mapping[str, Template], new: Mapping[str, Template]) -> Iterator[Fault]:
    """What to do about each setting that a change declares secret."""
    if not (secret := _declared_secret(new) - _declared_secret(old)):
        return
    moves = moves_of(old, new)
    was_clear = {moves.get(key, key) for key in _keys(old).keys() - _declared_secret(old)}
    for key in sorted(secret & was_clear):
        component, name = _keys(new)[key]
        setting = new[component].settings[name]
        message = f"{key} becomes secret and is masked in every revision, but older revisions hold it in clear"
        how = f" with `moorage rotate {key}`" if setting.generate else " by giving it a new value"
        yield Fault(setting.at, f"{message}, as do backups", f"rotate it{how}, and run `moorage store prune --keep 1`")


def _keys(templates: Mapping[str, Template]) -> dict[str, Key]:
    """The component and the setting of each key.

    A key cannot simply be split, since an internal component's name holds dots.
    """
    return {f"{component}.{name}": (component, name) for component, it in templates.items() for name in it.settings}


def _declared_secret(templates: Mapping[str, Template]) -> set[str]:
    return {
        f"{component}.{name}"
        for component, template in templates.items()
        for name, setting in template.settings.items()
        if setting.secret
    }


def _secret_keys(revision: Revision) -> set[str]:
    """The settings that are declared secret, or link to one that is."""
    secret = _declared_secret(revision.templates.of(Template))
    reads = list(_reads(revision)) if secret else []
    while more := {reader for reader, read in reads if read in secret} - secret:
        secret |= more
    return secret


def _reads(revision: Revision) -> Iterator[tuple[str, str]]:
    for reader, reads in revision.reads.of(list[tuple[str, str, str]]).items():
        yield from ((reader, f"{component}.{name}") for _, component, name in reads)


def _task_reads(templates: Mapping[str, Template]) -> Iterator[tuple[str, str]]:
    """Each task's output with every setting of its component, since the task may print any of them."""
    for component, template in templates.items():
        for name, setting in template.settings.items():
            if setting.output and setting.output.task:
                yield from ((f"{component}.{name}", f"{component}.{read}") for read in template.settings)


def _declaring(templates: Table[Any], keys: list[Key]) -> Table[Any]:
    changed: dict[str, Template] = {}
    for component, name in keys:
        template = changed.get(component) or templates.get(component)
        if template and (setting := template.settings.get(name)):
            default = UNSET if setting.default is UNSET else sealed(setting.default)
            settings = template.settings | {name: replace(setting, secret=True, default=default)}
            changed[component] = replace(template, settings=settings)
    return templates.updated(changed)


def _sealed_intent(intent: Intent, keys: set[str], declared: list[Key]) -> Intent:
    for layer in LAYERS:
        for kind in intent.kinds(layer).intersection(map(value_kind, keys)):
            intent = intent.with_entries(layer, kind, sealed_table(intent.declared(layer, kind)))
        if "template" in intent.kinds(layer):
            templates = _declaring(intent.declared(layer, "template", Template), declared)
            intent = intent.with_entries(layer, "template", templates)
    return intent


def _sealed_views(past: Revision, keys: list[Key]) -> Table[Any]:
    views, rows = Views.of(past), dict[str, Any]()
    for component, name in keys:
        hosts = views.members(component)
        stored = views.rows(hosts)
        for host in hosts:
            row = rows.setdefault(host, dict(stored[host]))
            version, view = row[component]
            if name in view:
                row[component] = (version, view | {name: sealed(view[name])})
    return past.views.updated({host: Ref(row) for host, row in rows.items()})

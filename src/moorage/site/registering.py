"""An owner's registration of its component, and an admin's overruling of it."""

from collections.abc import Mapping
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from moorage.base.errors import listing, refusal, suggest
from moorage.engine.commit import Declared, Edit
from moorage.loader.registration import read_registration
from moorage.results.revisions import CommitReport
from moorage.site.changing import Changer
from moorage.site.workspace import Workspace
from moorage.store.intent import FILES, OWNER
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.edits import Given
from moorage.views.link_scope import Read
from moorage.views.linked_values import all_references
from moorage.views.model import Setting, Template, describe, split_key
from moorage.views.precedence import value_keys, value_kind
from moorage.views.propagate import Outcome
from moorage.views.schema import types_of
from moorage.views.stored import Views


def register(workspace: Workspace, definition: Mapping[str, Any] | None, if_revision: int | None) -> CommitReport:
    """Register the owner's component. Without a definition, withdraw it, and the owner's values with it."""
    if not (name := workspace.owner):
        raise refusal("only a component's owner registers it", "open the site with owner=NAME")
    template = None if definition is None else read_registration(name, definition)
    message = f"register {name} {template.version}" if template else f"unregister {name}"
    return _replace(workspace, name, template, message, if_revision)


def overrule(workspace: Workspace, key: str, if_revision: int | None) -> CommitReport:
    """Take the link from a registered setting, which is then pending. For a component, withdraw its registration."""
    name, setting = split_key(key)
    changer = Changer(workspace)
    if not setting:
        _registration(workspace.committed(), name)
        return _replace(workspace, name, None, f"overrule {name}", if_revision)

    def make(old: Revision) -> Outcome:
        template = _registration(old, name)
        links = [each for each, it in template.settings.items() if it.own_link is not UNSET]
        if setting not in links:
            raise refusal(f"the owner of {name} has registered no link '{setting}'", suggest(setting, links))
        unlinked = {setting: replace(template.settings[setting], link=UNSET, default_link=UNSET)}
        registered = dict(old.intent.declared(OWNER, "template", Template).whole())
        registered[name] = replace(template, settings=template.settings | unlinked)
        return changer.prepare(old, Edit(OWNER, {"template": Declared(registered, Template)}))

    return changer.report(changer.store(make, f"overrule {key}", if_revision), False)


def _registration(revision: Revision, name: str) -> Template:
    registered: dict[str, Template] = revision.intent.declared(OWNER, "template", Template).whole()
    if name not in registered:
        raise refusal(
            f"no owner has registered '{name}'", suggest(name, registered, otherwise="change it in the files")
        )
    return registered[name]


def _replace(
    workspace: Workspace, name: str, template: Template | None, message: str, if_revision: int | None
) -> CommitReport:
    changer = Changer(workspace)

    def make(old: Revision) -> Outcome:
        registered = dict(old.intent.declared(OWNER, "template", Template).whole())
        values: dict[str, Given] = {}
        if template:
            registered[name] = replace(template, secrets=workspace.secrets)
        elif registered.pop(name, None):
            own = (key for key in value_keys(old.intent, OWNER) if split_key(key)[0] == name)
            values = {
                key: Given(dict.fromkeys(old.intent.declared(OWNER, value_kind(key)), REMOVED), {}) for key in own
            }
        if name in Views.of(old).templates:
            successor = template or old.intent.declared(FILES, "template", Template).get(name)
            _refuse_breaking(old, name, successor.settings if successor else {})
        return changer.prepare(old, Edit(OWNER, {"template": Declared(registered, Template)}, values))

    return changer.report(changer.store(make, message, if_revision), False)


def _refuse_breaking(old: Revision, name: str, new: Mapping[str, Setting]) -> None:
    """Refuse to remove or retype a setting that others link to, since an owner cannot change their links."""
    for setting, was in Views.of(old).templates[name].settings.items():
        now = new.get(setting)
        if now and _keeps_its_type(was, now):
            continue
        if readers := _readers(old, name, setting):
            how = "given another type" if now else "removed"
            cure = "add a new setting beside it, and remove this one when nothing links to it"
            raise refusal(f"{name}.{setting} cannot be {how}, as it is linked to by {listing(readers, 20)}", cure)


def _keeps_its_type(was: Setting, now: Setting) -> bool:
    """Whether the new schema admits only types that the old did. A schema that names no type admits every one."""
    before, after = types_of(was.schema), types_of(now.schema)
    return not before or (bool(after) and after <= before)


def _readers(revision: Revision, component: str, setting: str) -> list[str]:
    """The settings of others that read it when they were computed, or that name it and are on no host."""
    wanted = (component, setting)
    found = set()
    for key, reads in revision.reads.of(list[Read]).items():
        if any(read[1:] == wanted for read in reads):
            found.add(key)
    for other, template in Views.of(revision).templates.items():
        for name, each in template.settings.items():
            if any(it[:2] == wanted for it in all_references(revision.intent, f"{other}.{name}", each)):
                found.add(f"{other}.{name}")
    return sorted(describe(key) for key in found if split_key(key)[0] != component)

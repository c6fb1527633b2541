"""What a caller who is no admin may not change, whichever route the change comes by.

It is judged on the intent alone, before any source is fetched or any translator runs.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.host import Host
from moorage.ceph.chap import accounts_of
from moorage.ceph.model import SERVICE, Spec
from moorage.ceph.reading.confidential import confidential_keys
from moorage.ceph.services import ALL_SERVICES
from moorage.server import free_text, inputs
from moorage.server.problems import forbidden
from moorage.store.intent import FILES, LAYERS, OWNER, Intent
from moorage.store.revision import Revision
from moorage.views.draft import Key
from moorage.views.model import Template, describe, is_privileged
from moorage.views.precedence import is_link, is_value_kind, value_kind
from moorage.views.site_filters.model import FILTERS
from moorage.views.stored import Views

_DATA = ("host", SERVICE)
"""The declarations that hold no code."""
_HOST_FIELDS = ("address", "addresses", "labels", "location")


def check(old: Revision, new: Revision, owner: str | None) -> None:
    if new.intent is old.intent:
        return
    changed = dict(_differences(old.intent, new.intent))
    for (layer, kind), names in changed.items():
        is_own_registration = (layer, kind, names) == (OWNER, "template", {owner})
        if not (is_value_kind(kind) or kind in _DATA or is_own_registration):
            what = "component" if kind in ("template", "tasks") else kind
            raise forbidden(f"this would change the declaration of the {what} '{min(names)}', which only an admin may")
        # A link can read any of the site's secrets.
        if is_value_kind(kind) and any(is_link(name) and name in new.intent.declared(layer, kind) for name in names):
            raise forbidden(f"this would give {kind.partition(':')[2]} a link, which only an admin may write")
    before, after = Views.of(old), Views.of(new)
    for name in sorted({name for (_, kind), names in changed.items() if kind == SERVICE for name in names}):
        _check_service(*(side.intent.merged(SERVICE, Spec).get(name) for side in (old, new)))
    hosts = {name for (_, kind), names in changed.items() if kind == "host" for name in names}
    for name in sorted(hosts):
        _check_host(name, before.hosts.get(name), after.hosts.get(name), old.intent)
    if owner and (OWNER, "template") in changed:
        _check_template(owner, before, after)
    _check_sources(before, after, {kind for _, kind in changed}, hosts)
    free_text.check(before, after, changed, hosts)


def _differences(old: Intent, new: Intent) -> Iterator[tuple[tuple[str, str], set[str]]]:
    for layer in LAYERS:
        was, now = old.layers.get(layer, {}), new.layers.get(layer, {})
        for kind in (kind for kind in was.keys() | now.keys() if was.get(kind) is not now.get(kind)):
            # Only a typed table can be compared with changes that are not stored yet.
            of = {"host": Host, "template": Template}.get(kind, Any)
            if names := new.declared(layer, kind, of).differences(old.declared(layer, kind, of)):
                yield (layer, kind), names


def _check_host(name: str, old: Host | None, new: Host | None, intent: Intent) -> None:
    if new == old:
        return
    if (new and new.local) or (old and old.local):
        raise forbidden(f"{name} is the server's own machine, so only an admin may add, change or remove it")
    if new is None:
        return
    # One that was removed comes back with the login that the files gave it.
    usual = (
        old
        or intent.declared(FILES, "host", Host).get(name)
        or intent.merged("host_defaults", Host).get("host")
        or Host("")
    )
    if replace(new, **{field: getattr(usual, field) for field in _HOST_FIELDS}) != usual:
        raise forbidden(f"this would change how {name} is logged in to, which only an admin may")


def _check_service(old: Spec | None, new: Spec | None) -> None:
    if linked := sorted(key for key, _ in _linked_secrets(new) - _linked_secrets(old)):
        raise forbidden(f"'{linked[0]}' has a link, which only an admin may write")
    kept = {(option.key, option.text) for option in old.options} if old else set()
    for option in (it for it in (new.options if new else ()) if (it.key, it.text) not in kept):
        if free_text.LOADS_CODE.fullmatch(option.name):
            raise forbidden(f"Ceph's option {option.name} can name code to run, so only an admin may set it")
        # Whoever runs Ceph could otherwise copy any of the site's secrets into its configuration.
        if "{{" in option.text or "{%" in option.text:
            raise forbidden(f"Ceph's option {option.name} has a link, which only an admin may write")
    links = {account.link for account in accounts_of(old)} if old else set()
    for account in accounts_of(new) if new else ():
        if account.link and account.link not in links:
            raise forbidden(f"the password of '{account.kind}' is a link, which only an admin may write")


def _linked_secrets(spec: Spec | None) -> set[tuple[str, str]]:
    if not spec or spec.type not in ALL_SERVICES:
        return set()
    written = spec.document | (spec.document.get("spec") or {})
    keys = confidential_keys(ALL_SERVICES[spec.type].keys)
    return {(key, written[key]) for key in keys if isinstance(written.get(key), str)}


def _check_template(owner: str, before: Views, after: Views) -> None:
    was, now = (views.templates.get(owner) for views in (before, after))
    if was and now and was.placement != now.placement and owner in before.revision.intent.declared(FILES, "tasks"):
        raise forbidden(f"{owner} has tasks, so only an admin may say where it runs", "leave out the placement")
    for name, setting in was.settings.items() if was else ():
        runs_code = setting.translator or setting.source or setting.output or name == FILTERS
        if runs_code and (not now or now.settings.get(name) != setting):
            raise forbidden(f"a registration would drop {describe(f'{owner}.{name}')}, which only an admin may")


def _check_sources(before: Views, after: Views, kinds: set[str], hosts: set[str]) -> None:
    """Refuse a change to what goes into a source's request, which names a command, a file or a URL on the server."""
    for component, template in before.templates.items():
        for source in (name for name, setting in template.settings.items() if setting.source or is_privileged(name)):
            for key in inputs.reach(before, inputs.of_setting(before, (component, source))):
                if key[0] == inputs.HOST:
                    cause = _moved(before, after, hosts, key[1])
                else:
                    cause = _rewritten(before, after, kinds, key)
                if cause:
                    fetched = f"what the server fetches for {describe(f'{component}.{source}')}"
                    raise forbidden(f"{cause} decides {fetched}, so only an admin may change it")


def _rewritten(before: Views, after: Views, kinds: set[str], key: Key) -> str:
    """The name of a setting if its declaration or its values have changed, and otherwise ""."""
    component, setting = key
    name = f"{component}.{setting}"
    kept = after.templates.get(component)
    if not kept or kept.settings.get(setting) != before.templates[component].settings[setting]:
        return name
    return name if value_kind(name) in kinds else ""


def _moved(before: Views, after: Views, hosts: set[str], field: str) -> str:
    """The first host on which this field has changed, or "". A host's facts count as depending on all its fields."""
    fields: tuple[str, ...] = _HOST_FIELDS
    if field in _HOST_FIELDS:
        fields = (field,)
    elif field == "name":
        # Only a new host has a new name.
        fields = ()
    for name in sorted(hosts):
        was, now = before.hosts.get(name), after.hosts.get(name)
        if now and (not was or any(getattr(was, each) != getattr(now, each) for each in fields)):
            return f"the host {name}"
    return ""

"""Refusing what a link or a translator names and can find on none of its hosts. A guard would only hide that."""

from collections.abc import Iterator, Mapping
from typing import Any

from moorage.base.errors import listing, suggest
from moorage.views.draft import Draft
from moorage.views.language.scope import LinkError, Missing, Reference
from moorage.views.model import Template, TranslatorCode
from moorage.views.records import GROUPS, HOST_KEYS, no_such
from moorage.views.schema import types_of
from moorage.views.site_filters.model import code_of
from moorage.views.stored import FACTS


def check_reference(reference: Reference, owner: str, draft: Draft) -> None:
    """Raise what evaluating a reference would, on any host."""
    name, attribute = reference.name, reference.attribute
    if reference.calls:
        check_call(reference, draft.templates[owner])
    elif name == "members" and attribute is not None:
        template_of(owner if attribute == "self" else attribute, owner, draft.templates)
    elif name in ("members", "item") or (name == "host" and not draft.templates[owner].placement):
        raise misused(name, owner)
    elif name == "host":
        _check_key(name, attribute, dict.fromkeys((*HOST_KEYS, FACTS)))
    elif name == "hosts":
        _check_key(name, attribute, draft.new.hosts)
    elif name == "site":
        _check_key(name, attribute, {"name": None, GROUPS: None})
    else:
        _check_setting(owner if name == "self" else name, reference, owner, draft)


def check_call(reference: Reference, template: Template) -> None:
    from moorage.views.site_filters.calling import resolved

    if not (code := code_of(template)).broken:
        resolved(reference.calls, str(reference.attribute), code)


def _check_key(what: str, key: str | None, known: Mapping[str, Any]) -> None:
    if key is not None and key not in known:
        raise no_such(what, key, known)


def _check_setting(component: str, reference: Reference, owner: str, draft: Draft) -> None:
    target, setting = template_of(component, owner, draft.templates), reference.attribute
    if target.placement and not draft.templates[owner].placement:
        raise needs_a_host(component, owner)
    if setting is not None:
        if setting not in (target.settings if component == owner else target.public()):
            raise no_such(component, setting, target.public())
        check_keys(f"{component}.{setting}", target.settings[setting].schema, reference.keys)
    if target.placement and component != owner:
        _check_shares_a_host(component, setting, owner, draft)


def _check_shares_a_host(component: str, setting: str | None, owner: str, draft: Draft) -> None:
    """Refuse a link to a component that shares no host with its reader, unless that component is on no host at all."""
    theirs, ours = draft.members(component), draft.members(owner)
    if theirs and ours and theirs.isdisjoint(ours):
        message = f"{component} is not on the same host as any {owner}, but on {listing(sorted(theirs), 3)}"
        there = f"members('{component}')[0].{setting}" if setting else f"members('{component}')"
        raise LinkError(message, f"read {there}, or place it there too")


def check_keys(path: str, schema: Any, keys: tuple[str, ...]) -> None:
    for key in keys:
        if not isinstance(schema, dict):
            return
        known = schema.get("properties", {})
        if "type" in schema and "object" not in types_of({"type": schema["type"]}):
            raise LinkError(f"{path} is not a mapping, so it cannot have the key '{key}'", "check the path")
        if key not in known and schema.get("additionalProperties") is False and "patternProperties" not in schema:
            raise LinkError(f"the schema of {path} allows no key '{key}'", suggest(key, known))
        path, schema = f"{path}.{key}", known.get(key)


def version_problems(code: TranslatorCode, owner: str, templates: Mapping[str, Template]) -> Iterator[LinkError]:
    for name, versions in code.accepts.items():
        component = owner if name == "self" else name
        if component not in templates:
            yield LinkError(f"it accepts '{component}', and there is no such component", suggest(component, templates))
        elif "*" not in versions and (found := templates[component].version) not in versions:
            message = f"it accepts version {' or '.join(versions)} of {component}, which is at version {found}"
            yield LinkError(message, "update the translator and its 'accepts'")


def template_of(name: str, owner: str, templates: Mapping[str, Template]) -> Template:
    if name in templates:
        return templates[name]
    known = [known for known, template in templates.items() if not template.internal]
    error = Missing(f"there is no component '{name}'", suggest(name, known))
    if name in templates[owner].public():
        error.cure = f"for the setting, write self.{name}"
        error.never = True
    # A hyphen is read as a subtraction.
    elif cut := [each for each in known if "-" in each and name in each.split("-")]:
        error.cure = f"write members('{cut[0]}')[0], or name it with _ for -"
    raise error


def needs_a_host(component: str, owner: str) -> LinkError:
    cure = f"read members('{component}'), or give {owner} a placement"
    return LinkError(f"{component} has a view on each of its hosts, and {owner} is on none", cure)


def misused(name: str, owner: str) -> LinkError:
    if name == "host":
        return LinkError(f"{owner} has no placement, so there is no 'host'", "use hosts.NAME, or add a placement")
    cure = "write members('COMPONENT')" if name == "members" else "it exists only in a task that has 'each'"
    return Missing(f"'{name}' has no meaning here", cure)

"""What the store holds, for version control and for other tools."""

from typing import Any

import msgspec

from moorage.base.errors import listing, refusal, suggest
from moorage.base.host import Host
from moorage.base.values import Pending, Secret, revealed
from moorage.site.showing import known_component
from moorage.site.workspace import Json, Workspace, read_only
from moorage.store.intent import OVERRIDES
from moorage.views.model import split_key, translator_setting
from moorage.views.precedence import BREADTHS, parse_scope, value_keys, value_kind
from moorage.views.stored import Views


@read_only
def overrides(workspace: Workspace, at: int | None, reveal: bool) -> Json:
    """The overrides, as a site file. A masked secret would be committed as the value, so secrets are left out."""
    intent = workspace.committed(at).intent
    scopes: dict[str, Json] = {}
    withheld = []
    for key in value_keys(intent, OVERRIDES):
        for scope, value in intent.declared(OVERRIDES, value_kind(key)).items():
            if type(value) is Secret and not reveal:
                withheld.append(key)
            else:
                scopes.setdefault(scope, {})[key] = revealed(value)
    if withheld:
        workspace.notify(f"Left out, as secret: {listing(dict.fromkeys(withheld))}. --reveal prints them.")
    entries = []
    for scope in sorted(scopes, key=lambda name: (BREADTHS[parse_scope(name)[0]], name)):
        breadth, target, _ = parse_scope(scope)
        entries.append(({breadth: target} if target else {}) | {"set": scopes[scope]})
    hosts = {
        name: _written(host)
        for name, host in intent.declared(OVERRIDES, "host", Host).items()
        if host and not host.group
    }
    return ({"hosts": dict(sorted(hosts.items()))} if hosts else {}) | {"values": entries}


def _written(host: Host) -> Json:
    keys: Json = msgspec.json.decode(msgspec.json.encode(host))
    return keys | {"connection": "local"} if keys.pop("local", False) else keys


@read_only
def translations(workspace: Workspace, key: str, at: int | None, reveal: bool) -> Json:
    """A translator's results by host. That of a component without placement is under `site`."""
    views = Views.of(workspace.committed(at))
    (component, name) = split_key(key)
    settings = views.templates[known_component(views, component)].settings
    if translator_setting(name) not in settings:
        known = [each.partition(":")[2] for each, setting in settings.items() if setting.translator]
        raise refusal(f"{component} has no translator '{name}'", suggest(name, known))
    hosts = sorted(views.members(component))
    views.rows(hosts)
    return {
        host or "site": _usable(key, (views.view(component, host) or {})[translator_setting(name)], reveal)
        for host in hosts
    }


def _usable(key: str, value: Any, reveal: bool) -> Any:
    if type(value) is Pending:
        raise refusal(f"the result of {key} is pending", f"it waits for {value.producer}")
    if type(value) is Secret and not reveal:
        raise refusal(f"the result of {key} holds a secret", "pass --reveal, and keep what is written private")
    return revealed(value)

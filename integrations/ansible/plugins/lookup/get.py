"""A value of a Moorage site."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from typing import Any

from ansible import constants
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.site import Json, Source, components, read, refusal, source_of, untemplated

DOCUMENTATION = """
name: get
short_description: A view, a setting or a translator's result of a Moorage site
description:
  - Gives what C(moorage get) would, with its type. It is never templated.
  - A value that is unknown, pending, or secret without I(reveal) is an error.
extends_documentation_fragment: [moorage.moorage.site]
options:
  _terms:
    description: Each is C(COMPONENT), or C(COMPONENT.NAME) with any further keys after dots.
    required: true
    type: list
    elements: str
  host:
    description: Whose view is meant. By default it is the host that the task is for.
    type: str
  fresh:
    description: Read the host anew. Otherwise it is read once, and kept until Ansible ends.
    type: bool
    default: false
"""

EXAMPLES = """
- ansible.builtin.copy:
    dest: /etc/app.conf
    content: "dsn={{ lookup('moorage.moorage.get', 'app.dsn', reveal=true) }}"
  no_log: true
"""

RETURN = """
_raw:
  description: The values.
  type: list
"""


def _remembered(source: Source, host: str, fresh: bool) -> Json:
    """Each task runs in a process of its own. They share a private directory, which Ansible removes as it ends."""
    name = hashlib.sha256(json.dumps([*source, host]).encode()).hexdigest()
    path = os.path.join(constants.DEFAULT_LOCAL_TMP, f"moorage-{name}.json")
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not fresh and (text := file.read()):
            return json.loads(text)
        found = read(source, host)
        shares = {"own": found["hosts"].get(host), "site": found["site"]}
        file.truncate(0)
        json.dump(shares, file)
        return shares


def _value(term: str, shares: Json, host: str) -> Any:
    component, *path = term.split(".")
    share = next((it for it in shares.values() if it and component in it["views"]), None)
    if not share:
        where = f"{host} has none" if shares["own"] else f"there is no host '{host}'"
        raise refusal(f"'{component}' has no view for the site that may be read, and {where}; check it, or give `host`")
    for key, why in share["missing"].items():
        if key == ".".join([component, *path[:1]]) or (not path and key.startswith(f"{component}.")):
            raise refusal(f"{key} {why}")
    value = components(share)[component] if path else share["views"][component]
    for depth, step in enumerate(path):
        choices = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
        key = int(step) if isinstance(value, list) and step.isdecimal() else step
        if key not in choices:
            raise refusal(f"{'.'.join([component, *path[:depth]])} has no '{step}'; see `moorage get {component}`")
        value = choices[key]
    return value


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Json | None = None, **options: Any) -> list[Any]:
        self.set_options(direct=options)
        if unknown := sorted(key for key in options if not self.has_option(key)):
            raise refusal(f"there is no option '{unknown[0]}'; see `ansible-doc -t lookup moorage.moorage.get`")
        host = str(self.get_option("host") or (variables or {}).get("inventory_hostname", "localhost"))
        shares = _remembered(source_of(self.get_option, options), host, self.get_option("fresh"))
        return [untemplated(_value(str(term), shares, host)) for term in terms]

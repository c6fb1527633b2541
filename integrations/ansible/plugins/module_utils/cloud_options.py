"""The options that modules share. A module's documentation is also its argument spec, so the two cannot disagree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

CONNECTION = r"""
requirements:
  - Python 3.11 or newer, with Moorage and its C(cloud) extra, where the task runs
attributes:
  check_mode: {support: full, description: Says what would change and writes nothing.}
  diff_mode: {support: full, description: Shows each field that changes.}
options:
  cloud:
    description: A cloud's name in C(clouds.yaml), or a mapping like its entry there. The default is C(OS_CLOUD).
    type: raw
  auth: {description: "The login, as under C(auth) in C(clouds.yaml).", type: dict}
  auth_type: {description: The keystoneauth plug-in that logs in., type: str}
  region_name: {description: The region., type: str}
  interface:
    description: Which of the catalog's endpoints to use.
    type: str
    choices: [admin, internal, public]
    aliases: [endpoint_type]
  validate_certs: {description: Whether to verify the cloud's certificates., type: bool, aliases: [verify]}
  ca_cert: {description: The file of the authority that signed them., type: path, aliases: [cacert]}
  client_cert: {description: The file of the client's certificate., type: path, aliases: [cert]}
  client_key: {description: The file of its key., type: path, aliases: [key]}
  api_timeout: {description: Seconds of silence that end a request., type: int}
  timeout: {description: The deadline of each operation in seconds., type: int, default: 1800}
  wait: {description: Whether to wait until the cloud has finished., type: bool, default: true}
  mark_owner: {description: The owner that is named in the mark on what is created., type: str, default: ansible}
  sdk_log_path:
    description: A file that gets a line for each request. No line holds a header, a query or a body.
    type: path
  sdk_log_level:
    description: With C(INFO), requests that only read and that succeed get no line.
    type: str
    choices: [INFO, DEBUG]
    default: INFO
"""

STATE = r"""
options:
  state: {description: Whether it is to exist., type: str, choices: [present, absent], default: present}
"""

INFO = r"""
description: ["Returns those that match, or all."]
options:
  name: {description: "A name, an id, or a pattern such as C(web*).", type: str}
  filters: {description: Fields of the result and the values that they must have., type: dict}
  all_projects: {description: List every project's. This takes an administrator., type: bool}
"""

_SPEC_KEYS = ("type", "elements", "required", "default", "choices", "aliases")
_SECRET = re.compile(r"pass|secret|token$|(api|auth|priv|private)_key|credentials?$", re.I)


class Options:
    """One module's. `task` is its class, which says which may hold a secret, and which go together."""

    def __init__(self, documentation: str, task: Any) -> None:
        self._parts = _spec(_read(CONNECTION)["options"]), _own_spec(documentation)
        self.hidden = {"cloud", "auth", *task.hidden.split()}
        self.rules = {"mutually_exclusive": [each.split() for each in task.exclusive], "required_if": task.required_if}
        self.spec = {
            name: each | {"no_log": name in self.hidden} for part in self._parts for name, each in part.items()
        }

    def given(self, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The options of the connection, and the module's own."""
        return [_given(values, part) for part in self._parts]

    def secrets(self, values: Mapping[str, Any]) -> set[str]:
        harmless = self.spec.keys() - self.hidden
        return set(_secrets({name: values[name] for name in values.keys() - harmless}))


class DiscreetModule(AnsibleModule):
    """Ansible blanks every value of a no_log option wherever it occurs, even a user's name inside a result.

    Here those options are blanked whole in the call that is echoed, and only their true secrets everywhere.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        super().__init__(options.spec, supports_check_mode=True, **options.rules)

    def exit_json(self, **result: Any) -> None:
        self._hide()
        super().exit_json(**result)

    def fail_json(self, msg: str, **result: Any) -> None:
        self._hide()
        super().fail_json(msg, **result)

    def _hide(self) -> None:
        params = getattr(self, "params", {})
        self.no_log_values.clear()
        self.no_log_values.update(self._options.secrets(params))
        for name in self._options.hidden & params.keys():
            if params[name] is not None and (name != "cloud" or not re.fullmatch(r"[\w.-]*", str(params[name]))):
                params[name] = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


def _read(text: str) -> Any:
    import yaml

    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _spec(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {key: option[key] for key in _SPEC_KEYS if key in option}
        | ({"options": _spec(option["suboptions"])} if "suboptions" in option else {})
        for name, option in options.items()
    }


def _own_spec(documentation: str) -> dict[str, Any]:
    """As in ansible-doc, a module's own words on an option are laid over a fragment's."""
    document = _read(documentation)
    options: dict[str, Any] = {}
    for fragment, text in (("state", STATE), ("info", INFO)):
        if f"moorage.moorage.cloud.{fragment}" in document["extends_documentation_fragment"]:
            options |= _read(text)["options"]
    for name, option in document.get("options", {}).items():
        options[name] = options.get(name, {}) | option
    return _spec(options)


def _given(values: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, without the copies that Ansible keeps under their aliases."""

    def clean(value: Any, inner: Mapping[str, Any] | None) -> Any:
        if inner is None:
            return value
        return [_given(each, inner) for each in value] if isinstance(value, list) else _given(value, inner)

    return {name: clean(values[name], spec[name].get("options")) for name in spec if values.get(name) is not None}


def _secrets(value: Any, telling: bool = False) -> Iterator[str]:
    """The values that stand under a key such as `password`."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _secrets(each, telling or bool(_SECRET.search(str(key))))
    elif telling and isinstance(value, (str, int)) and not isinstance(value, bool) and value != "":
        yield str(value)

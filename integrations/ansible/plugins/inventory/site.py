"""The hosts of a Moorage site."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

from ..plugin_utils.site import Json, Source, components, read, refusal, source_of, untemplated

DOCUMENTATION = """
name: site
short_description: The hosts of a Moorage site, with their views
description:
  - Reads a file whose name ends in C(moorage.yml) or C(moorage.yaml). Paths in it are from its own directory.
  - Each label is a group, and so are the hosts of each component, as C(component_NAME).
  - Each component is a variable that holds its settings and its translators' results. None is ever templated.
  - If the site cannot be read, Ansible ends with status 1.
extends_documentation_fragment: [moorage.moorage.site, constructed]
options:
  plugin:
    description: Names this plug-in.
    required: true
    choices: [moorage.moorage.site]
  prefix:
    description: What stands before a component's name in its variable's.
    type: str
    default: ""
  translator:
    description: The keys in the results of translators with this name become variables of their own.
    type: str
    default: vars
"""

EXAMPLES = """
plugin: moorage.moorage.site
server: https://moorage.example.org:8750
token_file: ~/.config/moorage/token
keyed_groups: [{key: "moorage_host.location.rack | default('none')", prefix: rack}]
"""

_PATHS = ("site", "export", "token_file", "ca_file")
_MOST_NAMED = 8


def _name(text: str) -> str:
    return re.sub(r"^(?=\d)|\W+", "_", text, flags=re.ASCII)


def _refuse_clashes(what: str, texts: Iterable[str]) -> None:
    """Two groups would become one, and a play for either would reach the hosts of both."""
    seen: dict[str, str] = {}
    for text in sorted(set(texts)):
        if (first := seen.setdefault(_name(text), text)) != text:
            raise refusal(f"the {what} '{first}' and '{text}' would both be {_name(text)}; rename one of them")


def _groups(share: Json) -> list[str]:
    return [*share["host"]["labels"], *(f"component_{component}" for component in share["views"])]


def _few(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def _connection(host: Json, source: Source) -> Json:
    config = host["ssh"]["config"]
    # One that is relative is a file of the site's, which only a checkout has.
    if config and not os.path.isabs(config):
        config = os.path.join(source.place, config) if source.kind == "site" else ""
    variables = {
        "ansible_host": host["address"],
        "ansible_user": host["ssh"]["user"],
        "ansible_port": host["ssh"]["port"],
        "ansible_ssh_common_args": config and shlex.join(["-F", config]),
        "ansible_connection": "local" if host["local"] else "",
        "ansible_python_interpreter": "" if host["python"] == "python3" else host["python"],
    }
    return {name: value for name, value in variables.items() if value}


def _set(holder: Any, variables: Json) -> Json:
    """On a host or a group itself, since the two may have the same name."""
    marked = {name: untemplated(value) for name, value in variables.items()}
    for name, value in marked.items():
        holder.set_variable(name, value)
    return marked


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "moorage.moorage.site"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(("moorage.yml", "moorage.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            self._fill(self._source(path))
        except Exception as error:
            # Of any error Ansible would make a warning, and go on with no hosts.
            self.display.error(f"{path}: {error}", wrap_text=False)
            raise SystemExit(1) from None

    def _source(self, path: str) -> Source:
        given = self._read_config_data(path)
        if unknown := sorted(key for key in given if not self.has_option(key)):
            raise refusal(f"there is no option '{unknown[0]}'; see `ansible-doc -t inventory {self.NAME}`")
        for key in (key for key in _PATHS if given.get(key)):
            folder = os.path.dirname(os.path.abspath(path))
            self.set_option(key, os.path.join(folder, os.path.expanduser(str(given[key]))))
        return source_of(self.get_option, given)

    def _fill(self, source: Source) -> None:
        found = read(source)
        # Given no address, Ansible would log in to whatever machine answers to the name.
        hosts = {name: share for name, share in found["hosts"].items() if share["host"]["address"]}
        shares = [share for share in (found["site"], *hosts.values()) if share]
        _refuse_clashes("components", (component for share in shares for component in share["views"]))
        _refuse_clashes("groups", (group for share in hosts.values() for group in _groups(share)))
        common = {"moorage_revision": found["revision"], **(self._variables(found["site"]) if found["site"] else {})}
        common = _set(self.inventory.groups["all"], common)
        for name, share in hosts.items():
            host = share["host"]
            self.inventory.add_host(name)
            for group in _groups(share):
                self.inventory.add_host(name, self.inventory.add_group(_name(group)))
            own = {**_connection(host, source), "moorage_host": host, **self._variables(share)}
            self._construct(name, {**common, **_set(self.inventory.hosts[name], own)})
        if missing := sorted({key for share in shares for key in share["missing"]}):
            self.display.warning(f"moorage: left undefined, as pending, or secret and not revealed: {_few(missing)}")
        if unbuilt := sorted(found["hosts"].keys() - hosts.keys()):
            self.display.warning(f"moorage: left out, as machines that have no server yet: {_few(unbuilt)}")

    def _variables(self, share: Json) -> Json:
        prefix, translator = self.get_option("prefix"), self.get_option("translator")
        variables = {_name(prefix + component): values for component, values in components(share).items()}
        givers: dict[str, str] = {}
        for component, results in share["translations"].items():
            if not isinstance(result := results.get(translator, {}), dict):
                raise refusal(f"{component}.{translator} gives no mapping; name another with `translator`")
            for name, value in ((_name(key), value) for key, value in result.items()):
                if name in givers and variables[name] != value:
                    both = f"{givers[name]}.{translator} and {component}.{translator}"
                    raise refusal(f"{both} disagree on the variable {name}; give one of them a prefix")
                variables[name], givers[name] = value, component
        return variables

    def _construct(self, host: str, variables: Json) -> None:
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)

"""The callback through which `moorage import ansible` asks Ansible what an inventory holds.

It runs inside `ansible-playbook`, for a play that has no hosts and no tasks, and prints one line of JSON.
"""

import datetime
import json
import math
import os
import re
import sys
from collections.abc import Mapping

from ansible import constants, template
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.inventory.helpers import sort_groups
from ansible.plugins import loader as plugins
from ansible.plugins.callback import CallbackBase
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.vars import combine_vars
from ansible.vars.hostvars import HostVars
from jinja2 import Undefined

MARK = "moorage-import:"
TEMPLATE = "\0"
"""Starts each text that Ansible would compute."""
HARMLESS_LOOKUPS = ("vars", "varnames", "dict", "items", "list", "nested", "sequence", "subelements", "together")
"""Any other might write a file, run a program or contact a host."""
OF_A_HOST = ("inventory_hostname", "inventory_hostname_short", "group_names", "ansible_facts", "ansible_local")
PATHS = ("inventory_dir", "inventory_file", "playbook_dir")


class Encoder:
    """Turns Ansible's values into JSON, and notes what it met on the way."""

    def __init__(self, raw):
        self.raw = raw
        self.vaulted = False
        self.templated = False
        self.loss = ""
        self.digits = set()
        """Of each key that is written in digits, whether it is a number."""
        self.lookalikes = set()
        """Of each key that is written like a boolean or a float: which of the two, and whether it is one."""

    def encode(self, value):
        if type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString"):
            self.vaulted = True
            return "".join(str(value))
        if isinstance(value, Undefined):
            raise AnsibleUndefinedVariable(value._undefined_message)
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, Mapping):
            return {self._key(key): self.encode(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self.encode(item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int) and -(1 << 63) <= value < 1 << 64:
            return int(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, (datetime.date, int, float)):
            self.loss = "a date" if isinstance(value, datetime.date) else "a number that JSON cannot hold"
            return str(value)
        raise AnsibleError(f"a site cannot hold a value of the type {type(value).__name__}")

    def _text(self, text):
        if "__omit_place_holder__" in text:
            raise AnsibleUndefinedVariable("it is omitted")
        if self.raw and re.search(r"\{[{%#]", text) and is_trusted(text):
            self.templated = True
            return TEMPLATE + "".join(text)
        return "".join(text)

    def _key(self, key):
        if re.fullmatch("0|-?[1-9][0-9]{0,17}", str(key)):
            self.digits.add(not isinstance(key, str))
        elif kind := spelt_like(str(key)):
            self.lookalikes.add((kind, not isinstance(key, str)))
        if not isinstance(key, str):
            self.loss = "a key that is not text"
        return "".join(str(key))


def spelt_like(text):
    """The kind of key, other than an integer, that Ansible's dialect can read this text as."""
    if text in ("True", "False", "true", "false"):
        return "boolean"
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?", text) and str(float(text)) == text:
        return "float"
    return ""


def is_trusted(text):
    if hasattr(template, "is_trusted_as_template"):
        return template.is_trusted_as_template(text)
    return not hasattr(text, "__UNSAFE__")


def place_of(key):
    """The file and line of a key, where this release of Ansible has kept them."""
    if position := getattr(key, "ansible_pos", None) if not hasattr(template, "is_trusted_as_template") else None:
        return position[0], position[1]
    for tag in getattr(key, "_ansible_tags_mapping", {}).values():
        if type(tag).__name__ == "Origin" and tag.path:
            return tag.path, tag.line_num or 0
    return "", 0


def is_vault(path):
    with open(path, "rb") as file:
        return file.read(64).lstrip().startswith(b"$ANSIBLE_VAULT")


def described(name, value, path, secret):
    file, line = place_of(name)
    found = {"name": "".join(str(name)), "file": path or file, "line": line, "secret": secret}
    encoder = Encoder(raw=True)
    try:
        found["value"] = encoder.encode(value)
    except Exception as error:
        found["problem"] = "it cannot be decrypted" if encoder.vaulted else str(error)
    return dict(found, secret=secret or encoder.vaulted, loss=encoder.loss)


class Reader:
    def __init__(self, manager, request):
        self.manager = manager
        self.inventory = manager._inventory
        self.loader = manager._loader
        self.playbook_dir = request["playbook_dir"]
        self.extra_files = request["extra_files"]
        self.layers = []
        """The variables of one scope from one place, the weakest first."""
        self.strays = []
        self.refused = []
        self.digits = {}
        """By variable, what `Encoder.digits` was on any host."""
        self.lookalikes = {}
        """The same for `Encoder.lookalikes`."""
        self.hostvars = HostVars(inventory=self.inventory, variable_manager=manager, loader=self.loader)
        self.sources = [os.path.abspath(path) for path in self.inventory._sources if os.path.exists(path)]
        self.folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in self.sources]
        self.files = [path for path in self.sources if os.path.isfile(path)]
        for source in self.sources:
            for folder, inner, names in os.walk(source):
                inner[:] = sorted(set(inner) - {"group_vars", "host_vars", "vars_plugins"})
                self.files += filter(os.path.isfile, (os.path.join(folder, name) for name in sorted(names)))
        self.vaulted_inventory = any(map(is_vault, self.files))

    def read(self):
        if self.playbook_dir:
            self.loader.set_basedir(self.playbook_dir)
            plugins.add_all_plugin_dirs(self.playbook_dir)
            AnsibleCollectionConfig.playbook_paths = [self.playbook_dir]
        self.refuse_lookups()
        unlisted = self.gather()
        magic = {*self.manager.get_vars(), *OF_A_HOST, *PATHS}.difference(self.manager.extra_vars)
        groups = {name: group for name, group in self.inventory.groups.items() if name != "all"}
        return {
            "inventory_files": self.files,
            "merges": constants.DEFAULT_HASH_BEHAVIOUR == "merge",
            "parents": {name: [it.name for it in group.parent_groups] for name, group in groups.items()},
            "children": {name: [it.name for it in group.child_groups] for name, group in self.inventory.groups.items()},
            "own_hosts": {name: [it.name for it in group.hosts] for name, group in self.inventory.groups.items()},
            "unlisted": unlisted,
            "strays": self.strays,
            "layers": [
                {
                    "breadth": breadth,
                    "target": target,
                    "variables": [
                        described(key, value, path, secret) for key, value in data.items() if key not in magic
                    ],
                }
                for breadth, target, path, secret, data in self.layers
            ],
            "hosts": [self.host(host, magic) for host in self.inventory.hosts.values()],
            "integer_keys": {name: True in kinds for name, kinds in self.digits.items() if len(kinds) == 1},
            "lookalike_keys": {name: sorted(found) for name, found in self.lookalikes.items() if found},
        }

    def refuse_lookups(self):
        load = plugins.lookup_loader.get

        def guarded(name, *args, **kwargs):
            if name.replace("ansible.builtin.", "") not in HARMLESS_LOOKUPS:
                self.refused.append("".join(name))
                raise AnsibleError("this lookup is not run")
            return load(name, *args, **kwargs)

        plugins.lookup_loader.get = guarded

    def gather(self):
        """Fill the layers in Ansible's order. Gives the groups that only a file under group_vars names."""
        beside_play = [self.playbook_dir] if self.playbook_dir and self.playbook_dir not in self.folders else []
        everyone = self.inventory.groups["all"]
        groups = sort_groups(group for group in self.inventory.groups.values() if group is not everyone)
        unlisted = self.unlisted("group_vars", [*self.folders, *beside_play], self.inventory.groups)
        names = [*(group.name for group in groups), *unlisted]
        for entry in constants.VARIABLE_PRECEDENCE:
            whom, _, where = entry.partition("_")
            if where == "inventory":
                for group in [everyone] if whom == "all" else groups:
                    self.add_inline("site" if whom == "all" else "label", group)
            elif where in ("plugins_inventory", "plugins_play"):
                folders = self.folders if where == "plugins_inventory" else [self.playbook_dir]
                for folder in filter(None, folders):
                    for name in ["all"] if whom == "all" else names:
                        self.add_files("site" if whom == "all" else "label", name, folder, name in unlisted)
        for host in self.inventory.hosts.values():
            self.add_inline("host", host)
            for folder in filter(None, [*self.folders, self.playbook_dir]):
                self.add_files("host", host.name, folder)
        for path in self.extra_files:
            self.add_file("site", "all", path)
        for name, path in self.unlisted("host_vars", [*self.folders, *beside_play], self.inventory.hosts).items():
            self.strays.append([path, f"the inventory has no host {name}"])
        return unlisted

    def unlisted(self, kind, folders, known):
        found = {}
        for folder in (os.path.join(folder, kind) for folder in folders):
            for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
                name = re.sub(r"(\.sops)?\.(ya?ml|json)$", "", entry)
                if name not in known and entry not in known and re.fullmatch(r"\w[\w.:-]*", name):
                    found[name] = os.path.join(folder, entry)
        return found

    def add_inline(self, breadth, entity):
        self.layers.append((breadth, entity.name, "", self.vaulted_inventory, entity.vars))

    def add_files(self, breadth, name, folder, unlisted=False):
        folder = os.path.join(folder, "host_vars" if breadth == "host" else "group_vars")
        for path in map(os.fsdecode, self.loader.find_vars_files(folder, name)) if os.path.isdir(folder) else ():
            try:
                self.add_file(breadth, name, path)
            except AnsibleError:
                # Ansible itself never opens the file of a group without hosts.
                if not unlisted and (breadth != "label" or self.inventory.groups[name].get_hosts()):
                    raise
                self.strays.append([path, "it cannot be read, and no host is in its group"])

    def add_file(self, breadth, name, path):
        trust = {"trusted_as_template": True} if hasattr(template, "is_trusted_as_template") else {}
        try:
            data = self.loader.load_from_file(path, unsafe=True, **trust)
        except AnsibleError as error:
            if is_vault(path):
                raise AnsibleError(f"{path}: this vault cannot be decrypted, or holds no valid YAML") from None
            line = getattr(getattr(error, "obj", None), "line_num", None)
            raise AnsibleError(f"{path}:{line}: {error}" if line else f"{path}: {error}") from None
        if data and not isinstance(data, Mapping):
            raise AnsibleError(f"{path}: this file holds no mapping of variables")
        self.layers.append((breadth, name, path, is_vault(path), data or {}))

    def host(self, host, magic):
        variables = self.manager.get_vars(host=host)
        variables.pop("ansible_facts", None)
        if not self.playbook_dir:
            del variables["playbook_dir"]
        variables["vars"] = dict(variables)
        templar = template.Templar(loader=self.loader, variables=variables)
        groups = {group.name for group in host.get_groups()}
        expected = {}
        for breadth, target, _, _, data in self.layers:
            if data and (target == host.name if breadth == "host" else target in groups):
                expected = combine_vars(expected, data)
        found = {"name": host.name, "values": {}, "failures": {}, "unexplained": []}
        found["groups"] = [name for name in self.own_groups(host) if name != "all"]
        found["paths"] = {name: variables[name] for name in PATHS if variables.get(name)}
        for name in [name for name in variables if name not in magic and name != "vars"]:
            raw = described(name, variables[name], "", False)
            if name not in expected or raw.get("value") != described(name, expected[name], "", False).get("value"):
                found["unexplained"].append(raw["name"])
            self.resolve(raw["name"], variables[name], templar, found)
        return found

    def own_groups(self, host):
        """Those that no other group of the host implies."""
        groups = host.get_groups()
        implied = {parent.name for group in groups for parent in group.get_ancestors()}
        return [group.name for group in groups if group.name not in implied]

    def resolve(self, name, raw, templar, found):
        del self.refused[:]
        try:
            encoder = Encoder(raw=True)
            value = encoder.encode(raw)
            if encoder.templated:
                encoder = Encoder(raw=False)
                value = encoder.encode(templar.template(raw))
            self.digits.setdefault(name, set()).update(encoder.digits)
            self.lookalikes.setdefault(name, set()).update(encoder.lookalikes)
            failure = None
        except AnsibleUndefinedVariable as error:
            failure = {"undefined": True, "message": str(error)}
        except Exception as error:
            failure = {"undefined": False, "message": str(error)}
        if self.refused:
            failure = {"undefined": False, "message": "", "lookup": self.refused[0]}
        if failure:
            found["failures"][name] = failure
        else:
            found["values"][name] = value


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "moorage_reader"

    def v2_playbook_on_play_start(self, play):
        # Ansible turns a callback's exception into a warning.
        try:
            answer = Reader(play.get_variable_manager(), json.loads(os.environ["MOORAGE_IMPORT"])).read()
        except Exception as error:
            answer = {"error": str(error) if isinstance(error, AnsibleError) else repr(error)}
        sys.stdout.write(f"\n{MARK}{json.dumps(answer)}\n")
        sys.stdout.flush()

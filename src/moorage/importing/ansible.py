"""Reading an inventory through Ansible."""

import json
import os
import re
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from moorage.base.errors import InputError, Position, refusal
from moorage.importing import names, programs
from moorage.importing.ansible_links import MAGIC, Names, as_links, names_in, templates
from moorage.importing.ansible_logins import add_logins
from moorage.importing.freezing import supplied, tainted
from moorage.importing.model import EVERYWHERE, SEALED, Breadth, Definition, Failure, Scope, Source, Variable, note
from moorage.importing.programs import shown_path
from moorage.views.groups import ALL, UNGROUPED
from moorage.views.labels import Label

_PLAY = '[{"hosts": "all:!all", "gather_facts": false, "tasks": []}]'
_SETTINGS = {
    "ANSIBLE_STDOUT_CALLBACK": "moorage_reader",
    "ANSIBLE_CALLBACKS_ENABLED": "moorage_reader",
    "ANSIBLE_CACHE_PLUGIN": "memory",
    "ANSIBLE_INVENTORY_CACHE": "false",
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "ignore",
    "ANSIBLE_RUN_VARS_PLUGINS": "demand",
    "ANSIBLE_VARS_PLUGIN_STAGE": "task",
    "ANSIBLE_VARS_SOPS_PLUGIN_STAGE": "task",
    "ANSIBLE_LOG_PATH": os.devnull,
    "ANSIBLE_RETRY_FILES_ENABLED": "false",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_DEBUG": "false",
    "ANSIBLE_VERBOSITY": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
}
"""Whatever ansible.cfg says, nothing is logged, cached or reported, and a source that cannot be read is an error."""
_ADDRESS = "{{ host.address }}"
_VAULT_CURE = "give its password with --vault-password-file, --vault-id or --ask-vault-pass"


class Request(NamedTuple):
    inventories: tuple[str, ...]
    playbook_dir: str = ""
    extra_files: tuple[str, ...] = ()
    vault_options: tuple[str, ...] = ()
    """As `ansible-playbook` takes them."""
    vault_password: str = ""
    timeout: float = 600


class _Written(Struct):
    name: str
    file: str
    line: int
    secret: bool
    loss: str
    value: Any = None
    problem: str = ""


class _Layer(Struct):
    breadth: Breadth
    target: str
    variables: list[_Written]


class _Failed(Struct):
    undefined: bool
    message: str
    lookup: str = ""


class _Host(Struct):
    name: str
    groups: list[str]
    paths: dict[str, str]
    values: dict[str, Any]
    failures: dict[str, _Failed]
    unexplained: list[str]
    """The variables that a vars plug-in gave, such as that of sops."""


class _Answer(Struct):
    inventory_files: list[str]
    merges: bool
    parents: dict[str, list[str]]
    children: dict[str, list[str]]
    own_hosts: dict[str, list[str]]
    integer_keys: dict[str, bool]
    lookalike_keys: dict[str, list[tuple[str, bool]]]
    """By variable, of its keys that are written like a `boolean` or a `float`: which, and whether they are one."""
    unlisted: dict[str, str]
    strays: list[tuple[str, str]]
    layers: list[_Layer]
    hosts: list[_Host]


def read(request: Request) -> Source:
    source = _Translation(_ask(request), request.inventories[0]).source()
    places = {os.path.realpath(it if os.path.isdir(it) else os.path.dirname(it) or ".") for it in request.inventories}
    for folder in () if request.playbook_dir or os.getcwd() in places else ("group_vars", "host_vars"):
        if os.path.isdir(folder):
            message = "it is not beside the inventory; if it is beside your playbooks, add --playbook-dir ."
            source.notes.append(note(Position(folder), "left out", "", message))
    return source


def _ask(request: Request) -> _Answer:
    for path in (*(it for it in request.inventories if "," not in it), *request.extra_files):
        if not os.path.exists(path):
            raise refusal(f"there is no file or directory {path}", "check the path")
    program = programs.find(
        "ansible-playbook", "install it with `pipx install ansible-core` or `apt install ansible-core`"
    )
    extra_files = [os.path.abspath(path) for path in request.extra_files]
    told = {"playbook_dir": request.playbook_dir and os.path.abspath(request.playbook_dir), "extra_files": extra_files}
    words = [program, *request.vault_options, *(f"--inventory={it}" for it in request.inventories)]
    words += [f"--extra-vars=@{path}" for path in extra_files]
    words += ["--ask-vault-pass"] if request.vault_password else []
    environment = _SETTINGS | {
        "ANSIBLE_CALLBACK_PLUGINS": str(programs.reader("ansible")),
        "MOORAGE_IMPORT": json.dumps(told),
    }
    with tempfile.TemporaryDirectory(prefix="moorage-import-") as folder:
        Path(folder, "play.yml").write_text(_PLAY)
        try:
            return programs.ask(
                [*words, f"{folder}/play.yml"], environment, f"{request.vault_password}\n", request.timeout, _Answer
            )
        except InputError as error:
            if "decrypt" in str(error).lower():
                raise refusal(str(error), _VAULT_CURE) from None
            if vaults := [str(path) for it in request.inventories for path in _files_in(Path(it)) if _is_vault(path)]:
                message = (
                    f"Ansible cannot read the inventory, and what it says is not shown, as it may quote {vaults[0]}"
                )
                raise refusal(message, "run ansible-inventory --graph to see it") from None
            raise


def _files_in(inventory: Path) -> list[Path]:
    """The files of an inventory itself. The reader words the errors in those of group_vars and host_vars."""
    paths = sorted(inventory.rglob("*")) if os.path.isdir(inventory) else [inventory]
    return [path for path in paths if os.path.isfile(path) and {"group_vars", "host_vars"}.isdisjoint(path.parts)]


def _is_vault(path: Path) -> bool:
    return _text_of(str(path)).lstrip().startswith("$ANSIBLE_VAULT")


class _Translation:
    def __init__(self, answer: _Answer, inventory: str) -> None:
        self._answer = answer
        self._inventory = Position(inventory)
        self._hosts = names.hosts(host.name for host in answer.hosts)
        self._labels = names.labels([*answer.parents, *answer.unlisted])
        self._written = [(layer, it, names_in(it.value)) for layer in answer.layers for it in layer.variables]
        defined = [it.name for _, it, _ in self._written] + [it for host in answer.hosts for it in host.unexplained]
        # What only a secret template names is not given away.
        self._read = {name for _, it, named in self._written if not it.secret for name in named.variables}
        self._undefined = sorted(self._read.difference(defined, MAGIC))
        self._settings = names.settings([*defined, *self._undefined])
        self._source = Source("Ansible", self._host_keys(), self._declared_labels(), {}, lists_labels=True)

    def source(self) -> Source:
        source = self._source
        for layer, written, named in self._written:
            self._define(layer, written, named)
        self._add_results()
        self._add_undefined()
        self._add_logins()
        for name in self._answer.integer_keys.keys() & source.variables.keys():
            source.variables[name].integer_keys = self._answer.integer_keys[name]
        for name in sorted(self._answer.lookalike_keys.keys() & source.variables.keys()):
            self._type_keys(name, self._answer.lookalike_keys[name])
        self._add_notes()
        return source

    def _type_keys(self, name: str, lookalikes: list[tuple[str, bool]]) -> None:
        """A setting's keys of one kind are all typed, or all text."""
        variable = self._source.variables[name]
        for kind in (kind for kind, is_typed in lookalikes if is_typed):
            if (kind, False) not in lookalikes:
                variable.typed_keys += (kind,)
                continue
            problem = f"its {kind} keys are not carried, since it has texts like them: a template will not find them"
            self._source.notes += [note(each.at, "changed", name, problem) for each in variable.definitions]

    def _host_keys(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for host in self._answer.hosts:
            name = self._hosts[host.name]
            found[name] = {} if name == host.name else {"address": host.name}
            if host.groups:
                found[name]["labels"] = [self._labels[group] for group in host.groups]
        return found

    def _declared_labels(self) -> dict[str, Label]:
        groups: dict[str, list[str]] = self._answer.parents | {name: [] for name in self._answer.unlisted}
        if not any(layer.target == "ungrouped" and layer.variables for layer in self._answer.layers):
            del groups["ungrouped"]
        labels = {self._labels[name]: self._label(name, parents) for name, parents in groups.items()}
        everyone = self._label(ALL, [])
        return labels if everyone == Label() else {ALL: everyone} | labels

    def _label(self, group: str, parents: list[str]) -> Label:
        """An order is written only where the order of the files would not give it."""
        answer = self._answer
        own, children = answer.own_hosts.get(group, []), answer.children.get(group, [])
        if group == ALL:
            needs_hosts = own != [host.name for host in answer.hosts]
            needs_labels = needs_hosts and children != [UNGROUPED]
        else:
            needs_hosts = own != [host.name for host in answer.hosts if group in host.groups]
            needs_labels = children != [name for name, above in answer.parents.items() if group in above]
        return Label(
            tuple(self._labels[it] for it in parents if it != ALL),
            tuple(self._hosts[it] for it in own if needs_hosts),
            tuple(self._labels[it] for it in children if needs_labels),
        )

    def _variable(self, name: str) -> Variable:
        return self._source.variables.setdefault(name, Variable(name, self._settings[name]))

    def _define(self, layer: _Layer, written: _Written, named: Names) -> None:
        at = self._place(layer, written)
        renamed = self._hosts if layer.breadth == "host" else self._labels
        scope = EVERYWHERE if layer.breadth == "site" else Scope(layer.breadth, renamed[layer.target])
        linked = any(True for _ in templates(written.value))
        obstacle = written.problem or named.obstacle
        if written.secret and written.problem:
            obstacle = f"it cannot be decrypted: {_VAULT_CURE}"
        elif written.secret and linked:
            obstacle = "it is a template that holds a secret"
        links = as_links(written.value, self._settings) if linked and not obstacle else [written.value]
        reads = frozenset(named.words & self._settings.keys())
        variable = self._variable(written.name)
        variable.definitions.append(
            Definition(scope, at, links[0], linked, written.secret, reads, named.reads_any, obstacle, tuple(links[1:]))
        )
        if self._answer.merges and isinstance(written.value, dict):
            variable.merge = ("deep",)
        if written.loss:
            self._source.notes.append(note(at, "changed", written.name, f"it holds {written.loss}, which becomes text"))

    def _place(self, layer: _Layer, written: _Written) -> Position:
        """Ansible keeps no line for what an INI or JSON file or a script gave."""
        if written.file and written.line:
            return Position(shown_path(written.file), written.line)
        files = [written.file] if written.file else self._answer.inventory_files
        start = (
            rf"\[{re.escape(layer.target)}:vars\]" if layer.breadth != "host" else rf"^\s*{re.escape(layer.target)}\b"
        )
        key = re.compile(rf"^[^#;\n]*?(?<![\w.-]){re.escape(written.name)}\"?\s*[=:]", re.MULTILINE)
        for anchored in (True, False):
            for file in files:
                text = _text_of(file)
                section = re.search(start, text, re.MULTILINE) if anchored else re.match("", text)
                if section and (match := key.search(text, text.rfind("\n", 0, section.end()) + 1)):
                    return Position(shown_path(file), text.count("\n", 0, match.end()) + 1)
        return Position(shown_path(files[0])) if files else self._inventory

    def _add_results(self) -> None:
        source = self._source
        for host in self._answer.hosts:
            for name in host.unexplained:
                # Nothing says whether the plug-in decrypted it.
                scope = Scope("host", self._hosts[host.name])
                self._variable(name).definitions.append(
                    Definition(scope, self._inventory, secret=True, obstacle=SEALED)
                )
            for name, value in host.values.items():
                self._variable(name).values[self._hosts[host.name]] = value
        secret = tainted(source.variables)
        for host in self._answer.hosts:
            for name, failed in host.failures.items():
                self._variable(name).failures[self._hosts[host.name]] = _failure(failed, name in secret)

    def _add_undefined(self) -> None:
        for name in self._undefined:
            variable = self._variable(name)
            variable.supplied = True
            variable.values = {self._hosts[it.name]: it.paths[name] for it in self._answer.hosts if name in it.paths}
            variable.definitions = supplied(variable, self._inventory, self._source)
            if not variable.values:
                variable.description = "Other variables read it, and the inventory does not define it"

    def _add_logins(self) -> None:
        source = self._source
        mentioned = {word for _, _, named in self._written for word in named.words}
        for name in add_logins(source, tainted(source.variables), mentioned):
            variable = source.variables[name]
            if name not in mentioned:
                del source.variables[name]
            elif name == "ansible_host":
                # An address then stands in one place.
                everywhere = len(variable.values) == len(source.hosts) > 0
                places = {EVERYWHERE if everywhere else it.scope: it.at for it in variable.definitions}
                variable.definitions = [Definition(scope, at, _ADDRESS, linked=True) for scope, at in places.items()]

    def _add_notes(self) -> None:
        notes = self._source.notes
        for name, word in (*self._hosts.items(), *self._labels.items()):
            if name != word:
                notes.append(note(self._inventory, "changed", name, f"a site cannot use this name, so it is {word}"))
        for name, path in self._answer.unlisted.items():
            message = "the inventory has no such group, so its values go to a label that no host has yet"
            notes.append(note(Position(shown_path(path)), "unchecked", name, message))
        for path, reason in self._answer.strays:
            notes.append(note(Position(shown_path(path)), "left out", "", reason))
        for name in sorted({name for host in self._answer.hosts for name in host.unexplained}):
            notes.append(note(self._inventory, "frozen", name, "a vars plug-in gave it, so it is written as a secret"))


def _failure(failed: _Failed, secret: bool) -> Failure:
    """Ansible's messages quote values."""
    if failed.lookup:
        return Failure(f"it needs the lookup '{failed.lookup}', which is not run")
    if secret:
        return Failure("it reads a secret, so the cause is not shown", failed.undefined)
    return Failure(" ".join(failed.message.split())[-200:].rstrip("."), failed.undefined)


@cache
def _text_of(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""

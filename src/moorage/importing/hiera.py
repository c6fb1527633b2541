"""Reading a Hiera 5 tree through Puppet."""

import json
import os
import re
import tempfile
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from moorage.base.errors import Faults, Position, refusal
from moorage.base.text import read_text
from moorage.base.yamldoc import parse
from moorage.importing import names, programs
from moorage.importing.freezing import supplied, tainted
from moorage.importing.hiera_links import NODE_NAMES, as_data, as_link, fact_name, interpolations
from moorage.importing.model import EVERYWHERE, SEALED, Definition, Failure, Scope, Source, Variable, note
from moorage.importing.programs import shown_path
from moorage.importing.texts import texts
from moorage.views.labels import Label

_MERGES = {"unique": ("prepend", "unique"), "deep": ("deep", "append", "unique"), "hash": ("deep",)}
_OF_ONE_NODE = re.compile(r"certname|clientcert|fqdn|hostname")
_ENCRYPTED = re.compile(r"ENC\[.*?\]", re.DOTALL)
_DATA_FILES = (".yaml", ".yml", ".eyaml", ".json")


class Request(NamedTuple):
    config: str
    facts: tuple[str, ...]
    """A file for each node, or directories of such files."""
    environment: str = "production"
    timeout: float = 600


class _File(Struct):
    data: dict[str, Any]
    lines: dict[str, int]
    eyaml: bool


class _Node(Struct):
    name: str
    facts_file: str
    paths: list[tuple[str, str]]
    """The files that it reads, the strongest first, each with its pattern in the hierarchy."""
    values: dict[str, Any]
    failures: dict[str, str]
    merges: dict[str, str]
    sensitive: list[str]
    losses: dict[str, str]
    variables: dict[str, str]
    """The text of each variable that the hierarchy or its data interpolate."""


class _Answer(Struct):
    nodes: list[_Node]
    files: dict[str, _File]


def read(request: Request) -> Source:
    folders = _data_folders(request)
    answer = _ask(request)
    for name, count in Counter(node.name for node in answer.nodes).items():
        if count > 1:
            files = " and ".join(shown_path(node.facts_file) for node in answer.nodes if node.name == name)
            raise refusal(f"{files} hold the facts of the same node, {name}", "give only one")
    if not answer.files:
        cure = "check each datadir, --environment and the facts"
        raise refusal("the hierarchy leads these nodes to no file that exists", cure, Position(request.config))
    source = _Translation(answer, folders, Position(request.config)).source()
    known = {os.path.realpath(it) for it in (*answer.files, request.config, *(it.facts_file for it in answer.nodes))}
    found = {path for folder in folders for path in Path(folder).rglob("*") if path.suffix in _DATA_FILES}
    for path in sorted(path for path in found if os.path.realpath(path) not in known):
        source.notes.append(note(Position(shown_path(str(path))), "left out", "", "none of the given nodes reads it"))
    return source


def _data_folders(request: Request) -> list[str]:
    """Each level's datadir, as far as it is the same for all nodes."""
    documents = parse(read_text(Path(request.config), request.config), request.config, Faults())
    config = documents[0][0] if documents else None
    if not isinstance(config, dict) or config.get("version") != "5":
        raise refusal(
            "this is no hiera.yaml of version 5", "convert it, as Puppet's manual says", Position(request.config)
        )
    levels = config.get("hierarchy") if isinstance(config.get("hierarchy"), list) else None
    defaults = config.get("defaults")
    usual = defaults.get("datadir", "data") if isinstance(defaults, dict) else "data"
    found: dict[str, None] = {}
    for level in levels or [{}]:
        written = str(level.get("datadir", usual) if isinstance(level, dict) else usual)
        folder = re.sub(r"%\{(::|server_facts\.)?environment\}", request.environment, written).partition("%{")[0]
        found[os.path.abspath(os.path.join(os.path.dirname(request.config), folder))] = None
    return sorted(found, key=len, reverse=True)


def _ask(request: Request) -> _Answer:
    if not re.fullmatch(r"\w+", request.environment, re.ASCII):
        raise refusal(f"'{request.environment}' cannot be a Puppet environment", "use letters, digits and _")
    facts = _facts_files(request.facts)
    cure = "install it with `apt install puppet-agent` or `dnf install puppet`, or run this where it is"
    program = programs.find("puppet", cure, "/opt/puppetlabs/bin")
    with tempfile.TemporaryDirectory(prefix="moorage-import-") as folder:
        # With directories of its own, Puppet reads none of this machine's settings, and leaves nothing on it.
        Path(folder, "code/environments", request.environment).mkdir(parents=True)
        words = [program, "moorage_reader", f"--hiera_config={os.path.abspath(request.config)}"]
        words += [f"--{name}dir={folder}/{name}" for name in ("conf", "code", "var", "ssl", "log", "run")]
        words += [f"--environment={request.environment}", "--certname=import", "--color=false"]
        # Puppet's own packages clear RUBYLIB, but look for subcommands in the module path too.
        words += [f"--basemodulepath={programs.reader('puppet')}"]
        return programs.ask(words, {}, json.dumps({"facts": facts}), request.timeout, _Answer)


def _facts_files(given: tuple[str, ...]) -> list[str]:
    found: list[Path] = []
    for path in map(Path, given):
        files = [it for it in sorted(path.glob("*")) if it.suffix in _DATA_FILES] if path.is_dir() else [path]
        if not files or not path.exists():
            raise refusal(f"there are no facts in {path}", "save each node's `puppet facts` there, as NODE.json")
        found += files
    return list(dict.fromkeys(os.path.abspath(path) for path in found))


class _Translation:
    def __init__(self, answer: _Answer, folders: list[str], config: Position) -> None:
        self._answer = answer
        self._folders = folders
        self._config = config
        self._hosts = names.hosts(node.name for node in answer.nodes)
        self._readers: dict[str, set[str]] = {}
        """By file, the hosts that read it."""
        self._patterns: dict[str, str] = {}
        for node in answer.nodes:
            for path, pattern in node.paths:
                self._readers.setdefault(path, set()).add(self._hosts[node.name])
                self._patterns.setdefault(path, pattern)
        self._scopes = self._scopes_of_files()

    def source(self) -> Source:
        labels = self._labels()
        source = Source("Puppet", self._host_keys(labels), labels, self._variables())
        self._add_results(source)
        for path in self._weakest_first():
            self._define(path, source)
        secret = tainted(source.variables)
        for node in self._answer.nodes:
            for key, message in node.failures.items():
                reason = "check the keys in the level's options" if key in secret else " ".join(message.split())[:200]
                source.variables[key].failures[self._hosts[node.name]] = Failure(reason)
        self._add_notes(source)
        return source

    def _weakest_first(self) -> list[str]:
        order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(reversed(self._readers), ()))
        for node in self._answer.nodes:
            for stronger, weaker in pairwise(dict.fromkeys(path for path, _ in node.paths)):
                order.add(stronger, weaker)
        try:
            return list(order.static_order())
        except CycleError:
            # Nodes read the same files in different orders, which the check against Puppet will find.
            return list(reversed(self._readers))

    def _scopes_of_files(self) -> dict[str, Scope]:
        """A file becomes a label named after its path, unless it is for every node or for one by its name."""
        scopes, wanted = {}, {}
        for path, hosts in self._readers.items():
            pattern = self._patterns[path]
            if "%{" not in re.sub(r"%\{(::)?environment\}", "", pattern) and len(hosts) == len(self._hosts):
                scopes[path] = EVERYWHERE
            elif len(hosts) == 1 and any(_OF_ONE_NODE.search(it.argument) for it in interpolations(pattern)):
                scopes[path] = Scope("host", min(hosts))
            else:
                wanted[path] = self._stem(path)
        # Two datadirs may have a file of one name, for the same hosts or for others.
        readers: dict[str, set[str]] = {}
        for path in wanted:
            while readers.setdefault(wanted[path], self._readers[path]) != self._readers[path]:
                wanted[path] += "+"
        legal = names.labels(wanted.values())
        return scopes | {path: Scope("label", legal[stem]) for path, stem in wanted.items()}

    def _stem(self, path: str) -> str:
        path = os.path.abspath(path)
        folder = next((it for it in self._folders if path.startswith(f"{it}/")), os.path.dirname(path))
        return os.path.splitext(os.path.relpath(path, folder))[0]

    def _labels(self) -> dict[str, Label]:
        """`site/eu/role/web` implies `site/eu` and `role/web`, since it depends on their variables and on more."""
        files = {scope.target: path for path, scope in self._scopes.items() if scope.breadth == "label"}
        variables = {name: {it.variable for it in interpolations(self._patterns[path])} for name, path in files.items()}

        def implies(name: str, other: str) -> bool:
            return variables[other] < variables[name] and self._readers[files[name]] <= self._readers[files[other]]

        implied = {name: [other for other in files if variables[other] and implies(name, other)] for name in files}
        return {
            name: Label(tuple(sorted(set(others).difference(*(implied[other] for other in others)))))
            for name, others in sorted(implied.items())
        }

    def _host_keys(self, labels: dict[str, Label]) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for node in sorted(self._answer.nodes, key=lambda node: node.name):
            scopes = [self._scopes[path] for path, _ in node.paths]
            every = dict.fromkeys(scope.target for scope in scopes if scope.breadth == "label")
            implied = {other for name in every for other in labels[name].implies}
            own = [name for name in every if name not in implied]
            found[self._hosts[node.name]] = {"labels": own} if own else {}
        return found

    def _variables(self) -> dict[str, Variable]:
        files = [self._answer.files[path] for path in self._weakest_first()]
        data = [{key: value for key, value in file.data.items() if key != "lookup_options"} for file in files]
        keys = dict.fromkeys(key for each in data for key in each)
        of_the_node = set(map(fact_name, NODE_NAMES))
        read = sorted({it.variable for it in interpolations(data)} - keys.keys() - of_the_node - {""})
        settings = names.settings([*keys, *read])
        return {name: Variable(name, setting, supplied=name not in keys) for name, setting in settings.items()}

    def _add_results(self, source: Source) -> None:
        merges: dict[str, Counter[str]] = {}
        for node in self._answer.nodes:
            host = self._hosts[node.name]
            facts = {fact_name(name): text for name, text in node.variables.items()}
            for name, value in (node.values | facts).items():
                if name in source.variables:
                    source.variables[name].values[host] = value
            for key in node.failures:
                source.variables[key].failures[host] = Failure("")
            for key in node.sensitive:
                source.variables[key].masked = True
            for key, strategy in node.merges.items():
                merges.setdefault(key, Counter())[strategy] += 1
        for key, counts in merges.items():
            source.variables[key].merge = _MERGES.get(counts.most_common(1)[0][0], ())
        for variable in (it for it in source.variables.values() if it.supplied):
            variable.definitions = supplied(variable, Position("the nodes' facts"), source)
            if not variable.values:
                variable.description = "Other keys read it, and no file defines it"

    def _define(self, path: str, source: Source) -> None:
        file, scope = self._answer.files[path], self._scopes[path]
        for key, value in file.data.items():
            if key == "lookup_options":
                continue
            variable, at = source.variables[key], Position(shown_path(path), file.lines.get(key, 0))
            reads = frozenset(it.variable for it in interpolations(value)) - {""}
            if "prepend" in variable.merge and not isinstance(value, list | dict) and "alias(" not in str(value):
                value = [value]
            if file.eyaml and any(map(_ENCRYPTED.search, texts(value))):
                definition = Definition(scope, at, secret=True, reads=reads, obstacle=SEALED)
            elif reads:
                link = as_link(value, source.variables, self._readers[path])
                definition = Definition(scope, at, link, linked=True, reads=reads)
            else:
                definition = Definition(scope, at, as_data(value))
            variable.definitions.append(definition)

    def _add_notes(self, source: Source) -> None:
        losses = {key: loss for node in self._answer.nodes for key, loss in node.losses.items()}
        for key, loss in losses.items():
            at = source.variables[key].definitions[-1].at
            source.notes.append(note(at, "changed", key, f"it holds {loss}, which becomes text"))
        variables = {name for node in self._answer.nodes for name in node.variables}
        given = {name for node in self._answer.nodes for name, text in node.variables.items() if text}
        for name in sorted(variables - given - {"", "::"}):
            message = "no node's facts have it; if site.pp or an ENC sets it, add it to the facts and import anew"
            source.notes.append(note(self._config, "no value", f"%{{{name}}}", message))
        for name, word in self._hosts.items():
            if name != word:
                source.notes.append(
                    note(self._config, "changed", name, f"a site cannot use this name, so it is {word}")
                )

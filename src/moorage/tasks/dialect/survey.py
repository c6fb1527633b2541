"""What can be told of a template without rendering it: what it reads and includes, and what it must not call."""

import glob
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from moorage.base.errors import suggest
from moorage.tasks.dialect import names
from moorage.tasks.dialect.syntax import changed_by_calls, not_jinja
from moorage.tasks.dialect.worker.functions import FILTERS, TESTS
from moorage.views.ansible_filters.numbers import NEEDS_A_SEED
from moorage.views.ansible_filters.tables import short_name
from moorage.views.language.calls import names_called
from moorage.views.language.scope import LinkError, Overrun
from moorage.views.language.statements import MAX_TOKENS
from moorage.views.site_filters.model import FilterCode, own_name

_KNOWN = {"filter": FILTERS, "test": TESTS}
_LOOKUP_FUNCTIONS = ("lookup", "query", "q")
_INCLUDING = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
_NEEDED_ARGUMENTS = {
    "random": (2, "seed", NEEDS_A_SEED),
    "shuffle": (0, "seed", NEEDS_A_SEED.replace("random", "shuffle")),
    "password_hash": (1, "salt", "give it a salt, as in password_hash('sha512', salt), from a setting"),
    "strftime": (0, "second", "leave the time out, or give it as in strftime(seconds, utc=true)"),
}
"""The filters that give another result each time, unless they have an argument: its place, its name, and the cure."""


class Inclusion(NamedTuple):
    choices: tuple[str, ...]
    """Names of files, of which the first that exists is used. One that is computed is a glob."""
    computed: bool
    required: bool
    line: int
    looked_up: bool = False
    """Whether it is rendered by `lookup`, and so has a header of its own."""


class Survey:
    """`code` is None if the site's filters could not be loaded, and then any name may be one of them."""

    def __init__(self, body: str, options: dict[str, Any], offset: int, code: FilterCode | None) -> None:
        self.errors: list[LinkError] = []
        self.warnings: list[LinkError] = []
        self.variables: dict[str, int] = {}
        """Each with its first line. A name is here even if the template may have set it by then."""
        self.assigned: set[str] = set()
        self.words: set[str] = set()
        """Its texts and attributes, any of which may name another host's variable."""
        self.computes_names = False
        self.inclusions: list[Inclusion] = []
        self._offset = offset
        self._code = code
        try:
            self._examine(self._parse(body, options))
        except (jinja2.TemplateSyntaxError, AssertionError, RecursionError, SyntaxError, ValueError) as error:
            self.errors.append(not_jinja(error, offset))
        except LinkError as error:
            self.errors.append(error)

    def _parse(self, body: str, options: dict[str, Any]) -> nodes.Template:
        environment = jinja2.Environment(**options)
        if len(body) > MAX_TOKENS and any(islice(environment.lex(body), MAX_TOKENS, None)):
            raise Overrun(f"this has more than {MAX_TOKENS:,} words and signs of Jinja", "use a loop, or a translator")
        return environment.parse(body)

    def _examine(self, tree: nodes.Template) -> None:
        everything = list(tree.find_all(nodes.Node))
        self.assigned = {name for node in everything for name in _assigned_by(node)}
        for node in everything:
            match node:
                case nodes.Name(ctx="load"):
                    self.variables.setdefault(node.name, node.lineno + self._offset)
                case nodes.Const(value=str(word)) | nodes.Getattr(attr=word):
                    self.words.add(word)
                case nodes.Getitem(node=nodes.Name(name="vars") | nodes.Getitem(node=nodes.Name(name="hostvars"))):
                    self.computes_names |= not _start_of(node.arg)
                case nodes.Filter() | nodes.Test():
                    for kind, name in names_called(node):
                        self._check_call(kind, name, node)
                case nodes.Call(node=nodes.Getattr(attr=method)) if method.startswith("__"):
                    message = f"{method} cannot be called, here or in ansible-core 2.19, and gives an undefined value"
                    cure = "use a method such as update, or a filter"
                    self.warnings.append(LinkError(message, cure, node.lineno + self._offset))
                case nodes.Macro():
                    self._check_macro(node)
                case nodes.Call(node=nodes.Name(name=name)) if name not in self.assigned:
                    self._check_function(name, node)
            if isinstance(node, _INCLUDING):
                self._include(node.template, not getattr(node, "ignore_missing", False), looked_up=False)
            self._check_fact(node)

    def _report(self, error: LinkError, node: nodes.Node) -> None:
        if all(error.message != other.message for other in self.errors):
            self.errors.append(LinkError(error.message, error.cure, node.lineno + self._offset))

    def _check_macro(self, macro: nodes.Macro) -> None:
        for name in sorted({each.name for each in macro.args}.intersection(changed_by_calls(macro))):
            message = f"the macro '{macro.name}' changes '{name}', which is a copy if the template wrote it out"
            cure = "ansible-core 2.19 does the same; for the change to last, make it with dict(…) or | list"
            self.warnings.append(LinkError(message, cure, macro.lineno + self._offset))

    def _check_fact(self, node: nodes.Node) -> None:
        match node:
            case (
                nodes.Getattr(node=nodes.Name(name="ansible_facts"), attr=fact)
                | nodes.Getitem(node=nodes.Name(name="ansible_facts"), arg=nodes.Const(value=str(fact)))
            ) if names.refused_fact(fact):
                self.variables.setdefault(names.FACT_PREFIX + fact, node.lineno + self._offset)

    def _check_call(self, kind: str, written: str, node: nodes.Filter | nodes.Test) -> None:
        if self._code is None:
            return
        own = self._code.filters if kind == "filter" else self._code.tests
        name = short_name(written)
        if found := own_name(written, own):
            if found in self._code.contextual:
                self.variables.setdefault("hostvars", node.lineno + self._offset)
                self.computes_names = True
        elif name in names.REFUSED[kind]:
            self._report(names.refused(kind, name), node)
        elif name not in _KNOWN[kind]:
            cure = suggest(name, [*_KNOWN[kind], *own], otherwise="add its Python file to the component's 'filters'")
            self._report(LinkError(f"there is no {kind} '{written}'", cure), node)
        elif kind == "filter" and name in _NEEDED_ARGUMENTS and written == node.name:
            place, keyword, cure = _NEEDED_ARGUMENTS[name]
            given = len(node.args) > place or any(each.key == keyword for each in node.kwargs)
            if not (given or node.dyn_args or node.dyn_kwargs):
                self._report(LinkError(f"the filter '{name}' would give another file on every run", cure), node)

    def _check_function(self, name: str, node: nodes.Call) -> None:
        if name in names.REFUSED["function"]:
            self._report(names.refused("function", name), node)
        if name not in _LOOKUP_FUNCTIONS or not node.args:
            return
        first, *terms = node.args
        plugin = short_name(str(first.value)) if isinstance(first, nodes.Const) else None
        if plugin is not None and plugin not in names.LOOKUPS:
            self._report(names.refused_lookup(plugin), node)
        if plugin in (None, "vars", "varnames"):
            self.variables.setdefault(names.VARS, node.lineno + self._offset)
            self.computes_names |= plugin != "varnames" and not all(map(_start_of, terms))
        if plugin == "template":
            required = all(each.key != "errors" for each in node.kwargs)
            for term in terms:
                self._include(term, required, looked_up=True)

    def _include(self, node: nodes.Node, required: bool, *, looked_up: bool) -> None:
        choices = node.items if isinstance(node, nodes.List | nodes.Tuple) else [node]
        written = [str(each.value) for each in choices if isinstance(each, nodes.Const)]
        line = node.lineno + self._offset
        if written:
            self.inclusions.append(
                Inclusion(tuple(written), False, required and len(written) == len(choices), line, looked_up)
            )
        if patterns := tuple(_pattern(each) for each in choices if not isinstance(each, nodes.Const)):
            self.inclusions.append(Inclusion(patterns, True, False, line, looked_up))


def _assigned_by(node: nodes.Node) -> Iterator[str]:
    match node:
        case nodes.Name(ctx="store" | "param") | nodes.Macro():
            yield node.name
        case nodes.Import():
            yield node.target
        case nodes.FromImport():
            yield from (name if isinstance(name, str) else name[1] for name in node.names)


def _pieces(node: nodes.Node) -> Iterator[str | None]:
    """The texts that an expression joins. None stands for one that is computed."""
    match node:
        case nodes.Const(value=str(text)):
            yield text
        case nodes.Concat():
            yield from (piece for inner in node.nodes for piece in _pieces(inner))
        case nodes.Add():
            yield from (*_pieces(node.left), *_pieces(node.right))
        case _:
            yield None


def _start_of(node: nodes.Node) -> str:
    return next(_pieces(node)) or ""


def _pattern(node: nodes.Node) -> str:
    return "".join("*" if piece is None else glob.escape(piece) for piece in _pieces(node))

"""Jinja's statements, compiled to closures that each return their text."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import jinja2
from jinja2 import nodes

from moorage.views.language.costs import copied, made
from moorage.views.language.expressions import Expressions, Macro, unsupported
from moorage.views.language.filters import ENVIRONMENT, Namespace
from moorage.views.language.scope import (
    MAX_SIZE,
    Expression,
    LinkError,
    Overrun,
    Reference,
    Scope,
    Withheld,
    plain,
    too_large,
    written,
)
from moorage.views.language.sharing import is_worth_sharing, shared

MAX_TOKENS = 500_000


def compile_template(text: str, *, typed: bool) -> tuple[Expression, tuple[Reference, ...]]:
    """With `typed`, a lone expression keeps its type."""
    try:
        if len(text) > MAX_TOKENS and any(islice(ENVIRONMENT.lex(text), MAX_TOKENS, None)):
            raise Overrun(f"this has more than {MAX_TOKENS:,} words and signs of Jinja", "use a loop, or a translator")
        tree = ENVIRONMENT.parse(text)
        statements = _Statements(tree)
        match tree.body:
            case [nodes.Output(nodes=[lone])] if typed:
                expression = statements.expressions.compile(lone)
                run = _strict(lambda scope: plain(expression(scope)), 1)
            case _:
                run = statements.template(tree.body)
    except jinja2.TemplateSyntaxError as error:
        cure = "correct it; for a literal '{{', '{%' or '{#', put the text between {% raw %} and {% endraw %}"
        raise LinkError(f"this is not valid Jinja: {(error.message or '').rstrip('.')}", cure, error.lineno) from None
    except SyntaxError:
        # Jinja takes any script's digits for a number, and Python then does not.
        raise LinkError("this is not valid Jinja: a number has other digits than 0 to 9", "correct it") from None
    except (RecursionError, ValueError):
        raise LinkError("this is nested too deeply, or holds too long a number", "simplify it") from None
    return run, tuple(statements.expressions.references)


def _strict(expression: Expression, line: int) -> Expression:
    """Whatever Python or a filter raises becomes a fault of the link."""

    def run(scope: Scope) -> Any:
        try:
            return expression(scope)
        except jinja2.UndefinedError as error:
            raise LinkError(str(error), "", line) from None
        except MemoryError:
            raise Overrun("this needs more memory than there is", "simplify it", line) from None
        except RecursionError:
            raise LinkError("this calls itself too deeply", "simplify it", line) from None
        except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise LinkError(f"this cannot be computed: {error}", "check the types of its values", line) from None
        except jinja2.TemplateError as error:
            raise LinkError(str(error).rstrip("."), "check the filter's arguments", line) from None

    return run


class _Statements:
    def __init__(self, tree: nodes.Template) -> None:
        assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        self.expressions = Expressions({"loop", *assigned, *(macro.name for macro in tree.find_all(nodes.Macro))})
        repeating = tree.find_all((nodes.For, nodes.Macro))
        self._repeated = {id(inner) for node in repeating for inner in node.find_all(nodes.Node)}

    def template(self, body: list[nodes.Node]) -> Expression:
        block = self._block(body)

        def run(scope: Scope) -> Any:
            return _within(scope, {}, block)

        return run

    def _block(self, body: Iterable[nodes.Node]) -> Expression:
        flat = [inner for node in body for inner in (node.nodes if isinstance(node, nodes.Output) else [node])]
        texts, parts = [""], []
        for node in flat:
            if isinstance(node, nodes.TemplateData):
                texts[-1] += node.data
            else:
                parts.append(self._part(node))
                texts.append("")
        return _interleaved(texts, parts)

    def _part(self, node: nodes.Node) -> Expression:
        part = written(_strict(self._statement(node), node.lineno), node.lineno)
        return shared(part, node) if id(node) not in self._repeated and is_worth_sharing(node) else part

    def _statement(self, node: nodes.Node) -> Expression:
        match node:
            case nodes.Expr():
                return self.expressions.compile(node)
            case nodes.If():
                return self._if(node)
            case nodes.For(recursive=False):
                return self._for(node)
            case nodes.Assign():
                return _assignment(node.target, self.expressions.compile(node.node))
            case nodes.AssignBlock():
                return _assignment(node.target, self._captured(node.body, node.filter))
            case nodes.FilterBlock():
                return self._captured(node.body, node.filter)
            case nodes.With():
                return self._with(node)
            case nodes.Macro():
                return self._macro(node)
        raise unsupported(node)

    def _if(self, node: nodes.If) -> Expression:
        branches = [(self.expressions.compile(each.test), self._block(each.body)) for each in (node, *node.elif_)]
        otherwise = self._block(node.else_)
        return lambda scope: next((body for test, body in branches if test(scope)), otherwise)(scope)

    def _for(self, node: nodes.For) -> Expression:
        source, wanted = self.expressions.compile(node.iter), self.expressions.compile(node.test or nodes.Const(True))
        body, otherwise = self._block(node.body), self._block(node.else_)

        turn = _steps(node)
        # A macro that is called in the loop sees its variables too.
        counts = bool(node.find(nodes.Call)) or any(name.name == "loop" for name in node.find_all(nodes.Name))

        def each(scope: Scope, expression: Expression, items: list[Any], counted: bool) -> Iterator[Any]:
            for index, item in enumerate(items):
                scope.spend(turn)
                outer = scope.variables
                scope.variables = outer | {"loop": _position(index, len(items))} if counted else outer.copy()
                try:
                    _bind(scope, node.target, item)
                    result = expression(scope)
                finally:
                    scope.variables = outer
                yield result

        def run(scope: Scope) -> Any:
            given = source(scope)
            scope.spend(len(given) / 4 if isinstance(given, str) else 0)
            items = made(list(given))
            if node.test:
                # Here `loop` is still the outer loop's.
                items = [item for item, keep in zip(items, each(scope, wanted, items, False), strict=True) if keep]
            return _join(each(scope, body, items, counts)) if items else otherwise(scope)

        return run

    def _captured(self, body: list[nodes.Node], chain: nodes.Filter | None) -> Expression:
        block = self.template(body)
        return self.expressions.filter(chain, block) if chain else block

    def _with(self, node: nodes.With) -> Expression:
        pairs = zip(node.targets, node.values, strict=True)
        return self.template([*(nodes.Assign(*pair, lineno=node.lineno) for pair in pairs), *node.body])

    def _macro(self, node: nodes.Macro) -> Expression:
        names, body = [argument.name for argument in node.args], self._block(node.body)
        defaults = dict(zip(reversed(names), map(self.expressions.compile, reversed(node.defaults)), strict=False))
        steps = 10 + _steps(node)

        def define(scope: Scope) -> str:
            def call(args: list[Any], kwargs: dict[str, Any]) -> str:
                scope.spend(steps)
                given = dict(zip(names, args, strict=False)) | kwargs
                return str(_within(scope, {name: default(scope) for name, default in defaults.items()} | given, body))

            scope.variables[node.name] = Macro(call)
            return ""

        return define


def _steps(node: nodes.Node) -> float:
    """For one pass through a body, which may be of any length."""
    return 1 + sum(1 for _ in node.find_all(nodes.Node)) / 8


def _assignment(target: nodes.Expr, expression: Expression) -> Expression:
    def run(scope: Scope) -> str:
        try:
            _bind(scope, target, expression(scope))
        except Withheld as withheld:
            if not scope.preview or not isinstance(target, nodes.Name):
                raise
            scope.variables[target.name] = withheld.value
        return ""

    return run


def _bind(scope: Scope, target: nodes.Node, value: Any) -> None:
    if isinstance(target, nodes.Name):
        scope.variables[target.name] = value
    elif isinstance(target, nodes.Tuple):
        for inner, item in zip(target.items, value, strict=True):
            _bind(scope, inner, item)
    elif isinstance(target, nodes.NSRef) and isinstance(namespace := scope.variables.get(target.name), Namespace):
        namespace[target.attr] = value
    else:
        raise LinkError("only a namespace's attributes can be set", "make one with {% set ns = namespace() %}")


def _within(scope: Scope, added: dict[str, Any], expression: Expression) -> Any:
    """Evaluate with more variables. Those that the expression sets are gone afterwards."""
    outer, scope.variables = scope.variables, scope.variables | added
    try:
        return expression(scope)
    finally:
        scope.variables = outer


def _position(index: int, length: int) -> dict[str, Any]:
    left = length - index
    counts = {"index": index + 1, "index0": index, "revindex": left, "revindex0": left - 1, "length": length}
    return counts | {"first": index == 0, "last": left == 1}


def _interleaved(texts: list[str], parts: list[Expression]) -> Expression:
    """Fixed texts, with a part between each two."""
    first, rest, fixed = texts[0], list(zip(parts, texts[1:], strict=True)), sum(map(len, texts))
    if len(parts) == 1 and not fixed:
        return lambda scope: _join([parts[0](scope)])

    def run(scope: Scope) -> str:
        pieces, size = [first], fixed
        for part, after in rest:
            text = part(scope)
            pieces += text, after
            if (size := size + len(text)) > MAX_SIZE:
                raise too_large()
        joined: str = copied("".join(pieces)) if rest else _join(pieces)
        return joined

    return run


def _join(texts: Iterable[str]) -> str:
    parts, size = [], 0
    for text in texts:
        parts.append(text)
        if (size := size + len(text)) > MAX_SIZE:
            raise too_large()
    joined: str = copied("".join(parts)) if len(parts) != 1 else parts[0]
    return joined

"""Jinja's expressions, compiled to closures."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2 import nodes

from moorage.base.errors import suggest
from moorage.views.ansible_filters.tables import short_name
from moorage.views.language.calls import names_called
from moorage.views.language.costs import copied, kept, made, weigh
from moorage.views.language.filters import ENVIRONMENT, FUNCTIONS, OPERATORS, call_method, filter_name
from moorage.views.language.scope import (
    CALLING,
    MAX_SIZE,
    Expression,
    LinkError,
    Missing,
    Reference,
    Scope,
    as_text,
    attribute_of,
    has_fixed_keys,
    lookup,
    too_large,
)

Arguments = Callable[[Scope], tuple[list[Any], dict[str, Any]]]


class Macro:
    def __init__(self, call: Callable[[list[Any], dict[str, Any]], str]) -> None:
        self.call = call


class Expressions:
    """Compiles the expressions of one template, and notes what they refer to."""

    def __init__(self, variables: set[str]) -> None:
        self.references: list[Reference] = []
        self._variables = variables
        self._guarded = False

    def compile(self, node: nodes.Node | None) -> Expression:
        match node:
            case None:
                return lambda scope: None
            case nodes.Const(value=value) | nodes.TemplateData(data=value):
                return lambda scope: value
            case nodes.Name():
                return self._reference(node, None)
            case nodes.Getattr(node=nodes.Name() as name, attr=key):
                return self._reference(name, key)
            case nodes.Getitem(node=nodes.Name() as name, arg=nodes.Const(value=str(key))):
                return self._reference(name, key)
            case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
                return self._key(node.node, key)
            case nodes.Getitem(arg=nodes.Slice() as part):
                return self._apply(_slice, node.node, part.start, part.stop, part.step)
            case nodes.Getitem():
                return self._apply(_item, node.node, node.arg)
            case nodes.List() | nodes.Tuple():
                return self._apply(_list, *node.items)
            case nodes.Dict():
                return self._apply(_mapping, *(side for pair in node.items for side in (pair.key, pair.value)))
            case nodes.Concat():
                return self._apply(_concatenated, *node.nodes)
            case nodes.Not():
                return self._apply(lambda value: not value, node.node)
            case nodes.Neg() | nodes.Pos():
                return self._apply(lambda value: -value if node.operator == "-" else +value, node.node)
            case nodes.And() | nodes.Or() | nodes.CondExpr():
                return self._choice(node)
            case nodes.BinExpr():
                return self._apply(OPERATORS[node.operator], node.left, node.right)
            case nodes.Compare():
                return self._comparison(node)
            case nodes.Filter():
                return self.filter(node, None)
            case nodes.Test():
                return self._test(node)
            case nodes.Call():
                return self._call(node)
        raise unsupported(node)

    def filter(self, node: nodes.Filter, innermost: Expression | None) -> Expression:
        """`innermost` is the input of a chain that has none written, as in a `filter` block."""
        name = filter_name(node.name)
        if innermost:
            subject = self.filter(node.node, innermost) if isinstance(node.node, nodes.Filter) else innermost
        else:
            subject = self._optional(node.node) if name in ("default", "d") else self.compile(node.node)
        arguments = self._arguments(node)
        self._note_calls(node)
        return lambda scope: _defined(ENVIRONMENT.call_filter(name, subject(scope), *arguments(scope)))

    def _note_calls(self, node: nodes.Filter | nodes.Test) -> None:
        """What is not built in may be one of the component's own, which only its references' check can tell."""
        for kind, name in names_called(node):
            if short_name(name) not in (ENVIRONMENT.filters if kind == "filter" else ENVIRONMENT.tests):
                self.references.append(Reference(CALLING + kind, name, node.lineno))

    def _reference(self, node: nodes.Name, attribute: str | None) -> Expression:
        name = node.name
        if name not in self._variables:
            self.references.append(Reference(name, attribute, node.lineno, self._guarded))
            return lambda scope: scope.read(name, attribute)
        # A variable may be unset where it is used, and then the name has its outer meaning.
        self.references.append(Reference(name, attribute, node.lineno, guarded=True, local=True))

        def run(scope: Scope) -> Any:
            if name not in scope.variables:
                return scope.read(name, attribute)
            value = scope.open(scope.variables[name])
            return value if attribute is None else attribute_of(value, attribute)

        return run

    def _key(self, holder: nodes.Expr, key: str) -> Expression:
        expression = self._apply(lambda value: attribute_of(value, key), holder)
        if self._guarded and _is_path(holder):
            reference = self.references.pop()
            self.references.append(reference._replace(keys=(*reference.keys, key)))
        return expression

    def _apply(self, function: Callable[..., Any], *operands: nodes.Node | None) -> Expression:
        compiled = [self.compile(operand) for operand in operands]
        return lambda scope: function(*[operand(scope) for operand in compiled])

    def _optional(self, node: nodes.Node | None) -> Expression:
        before, self._guarded = self._guarded, True
        expression = self.compile(node)
        self._guarded = before

        def run(scope: Scope) -> Any:
            try:
                return expression(scope)
            except Missing as missing:
                if missing.never:
                    raise
                return jinja2.Undefined()

        return run

    def _choice(self, node: nodes.And | nodes.Or | nodes.CondExpr) -> Expression:
        if isinstance(node, nodes.CondExpr):
            test, chosen = self.compile(node.test), self.compile(node.expr1)
            other = self.compile(node.expr2 or nodes.Const(""))
            return lambda scope: chosen(scope) if test(scope) else other(scope)
        left, right = self.compile(node.left), self.compile(node.right)
        if isinstance(node, nodes.And):
            return lambda scope: left(scope) and right(scope)
        return lambda scope: left(scope) or right(scope)

    def _comparison(self, node: nodes.Compare) -> Expression:
        first = self.compile(node.expr)
        rest = [(OPERATORS[operand.op], self.compile(operand.expr)) for operand in node.ops]

        def run(scope: Scope) -> bool:
            left = first(scope)
            for holds, operand in rest:
                right = operand(scope)
                if not holds(left, right):
                    return False
                left = right
            return True

        return run

    def _test(self, node: nodes.Test) -> Expression:
        name = short_name(node.name)
        subject = self._optional(node.node) if name in ("defined", "undefined") else self.compile(node.node)
        arguments = self._arguments(node)
        self._note_calls(node)
        return lambda scope: ENVIRONMENT.call_test(name, subject(scope), *arguments(scope))

    def _call(self, node: nodes.Call) -> Expression:
        arguments = self._arguments(node)
        if isinstance(node.node, nodes.Getattr):
            subject, method = self.compile(node.node.node), node.node.attr
            if method == "get" and node.args and isinstance(key := node.args[0], nodes.Const):
                subject = _able_to_hold(subject, str(key.value))
            return lambda scope: call_method(subject(scope), method, *arguments(scope))
        name = node.node.name if isinstance(node.node, nodes.Name) else ""
        if name in self._variables:
            return lambda scope: _call_macro(name, scope.variables.get(name), *arguments(scope))
        if name == "members" and len(node.args) == 1:
            component = self.compile(argument := node.args[0])
            if isinstance(argument, nodes.Const):
                self.references.append(Reference(name, str(argument.value), node.lineno, self._guarded))
            return lambda scope: scope.read(name, _component_name(component(scope)))
        if name not in FUNCTIONS:
            cure = "write members('COMPONENT')" if name == "members" else suggest(name, ["members", *FUNCTIONS])
            raise LinkError(f"'{name or 'this'}' cannot be called like that", cure, node.lineno)

        def run(scope: Scope) -> Any:
            args, kwargs = arguments(scope)
            weigh(args)
            kept([*kwargs.values()])
            return made(FUNCTIONS[name](*args, **kwargs))

        return run

    def _arguments(self, node: nodes.Call | nodes.Filter | nodes.Test) -> Arguments:
        if node.dyn_args or node.dyn_kwargs:
            raise LinkError("* and ** are not supported in a call", "write the arguments out", node.lineno)
        args = [self.compile(arg) for arg in node.args]
        kwargs = {str(keyword.key): self.compile(keyword.value) for keyword in node.kwargs}
        return lambda scope: ([arg(scope) for arg in args], {key: arg(scope) for key, arg in kwargs.items()})


def _is_path(node: nodes.Expr) -> bool:
    """Whether it is a name and written keys, as in `a.b['c']`."""
    match node:
        case nodes.Getattr() | nodes.Getitem(arg=nodes.Const(value=str())):
            return isinstance(node.node, nodes.Name) or _is_path(node.node)
    return False


def _able_to_hold(subject: Expression, key: str) -> Expression:
    def run(scope: Scope) -> Any:
        value = subject(scope)
        if has_fixed_keys(value) and not value.declares(key):
            attribute_of(value, key)
        return value

    return run


def _component_name(value: Any) -> str:
    if isinstance(value, Mapping):
        raise LinkError("members takes a component's name, not its view", "quote it, as in members('web')")
    return as_text(value)


def unsupported(node: nodes.Node) -> LinkError:
    cure = "use if, for, set, with, filter and macro, all in one file, or give the component 'dialect: ansible'"
    what = "for … recursive" if isinstance(node, nodes.For) else type(node).__name__.lower()
    return LinkError(f"Jinja's '{what}' is not supported", cure, node.lineno)


def _defined(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        raise Missing(value._undefined_message, "or use | default(…)")
    return value


def _slice(value: Any, start: Any, stop: Any, step: Any) -> Any:
    part = value[start:stop:step]
    return copied(part) if step is None else made(part)


def _item(value: Any, key: Any) -> Any:
    weigh(key)
    return lookup(value, key)


def _list(*items: Any) -> list[Any]:
    kept(items)
    return list(items)


def _concatenated(*items: Any) -> Any:
    texts = list(map(as_text, items))
    if sum(map(len, texts)) > MAX_SIZE:
        raise too_large()
    return copied("".join(texts))


def _mapping(*sides: Any) -> dict[Any, Any]:
    weigh(sides[::2])
    kept(sides)
    return dict(zip(sides[::2], sides[1::2], strict=True))


def _call_macro(name: str, macro: Any, args: list[Any], kwargs: dict[str, Any]) -> str:
    if not isinstance(macro, Macro):
        raise LinkError(f"'{name}' is not a macro", "define it with {% macro %} before it is used")
    return macro.call(args, kwargs)

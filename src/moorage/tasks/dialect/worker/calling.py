"""Calling a filter, a test or a function as Ansible does: undefined values pass through, and iterators become lists."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from functools import wraps
from typing import Any

import jinja2
from jinja2.runtime import LoopContext

from moorage.base.errors import suggest
from moorage.base.values import Secret
from moorage.tasks.dialect import names
from moorage.tasks.dialect.worker.functions import TAKING_UNDEFINED
from moorage.tasks.dialect.worker.literals import MAY_BE_COPIED, handed_over
from moorage.tasks.dialect.worker.values import Masked, Undefined, UndefinedError
from moorage.views.ansible_filters.tables import short_name
from moorage.views.language.scope import LinkError, Withheld
from moorage.views.site_filters.importing import Functions, raised
from moorage.views.site_filters.model import FilterCode, own_name

_DATA = frozenset((str, bool, int, list, dict, float, tuple, type(None), Undefined))


def first_undefined(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Undefined | None:
    for argument in (*args, *kwargs.values()) if kwargs else args:
        if type(argument) is Undefined:
            return argument
        if type(argument) is Masked:
            raise Withheld(Secret(None))
    return None


def as_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not MAY_BE_COPIED.isdisjoint(map(type, args)):
        args = handed_over(args)
    return args, kwargs and {name: handed_over(value) for name, value in kwargs.items()}


def listed(result: Any) -> Any:
    if type(result) in _DATA or isinstance(result, LoopContext):
        return result
    return [*map(handed_over, result)] if isinstance(result, Iterator | KeysView | ValuesView | ItemsView) else result


class Registry(dict[str, Callable[..., Any]]):
    """The filters or the tests of one template, under every name that each has."""

    def __init__(self, kind: str, built_in: Functions, own: Functions, code: FilterCode) -> None:
        self._kind = kind
        self._built_in = built_in
        self._own = own
        self._code = code

    def __missing__(self, written: str) -> Callable[..., Any]:
        if name := own_name(written, tuple(self._own)):
            self[written] = self._guarded(name, self._own[name], is_own=True)
        elif (name := short_name(written)) in self._built_in:
            self[written] = self._guarded(name, self._built_in[name], is_own=False)
        elif name in names.REFUSED[self._kind]:
            raise names.refused(self._kind, name)
        else:
            raise LinkError(f"there is no {self._kind} '{written}'", suggest(name, [*self._built_in, *self._own]))
        return self[written]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key]

    def __contains__(self, written: object) -> bool:
        return short_name(str(written)) in self._built_in or bool(own_name(str(written), tuple(self._own)))

    def _guarded(self, name: str, function: Callable[..., Any], *, is_own: bool) -> Callable[..., Any]:
        checked = None if is_own else TAKING_UNDEFINED.get(name)

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            undefined = first_undefined(args, kwargs) if checked is None else first_undefined(args[:checked], {})
            if undefined is not None:
                return undefined
            args, kwargs = as_arguments(args, kwargs)
            try:
                return listed(function(*args, **kwargs))
            except UndefinedError as error:
                return error.value
            except (LinkError, MemoryError, RecursionError, jinja2.TemplateNotFound):
                raise
            except (Exception, SystemExit) as error:
                cause = raised(error, self._code) if is_own else f"fails: {error}"
                raise LinkError(f"the {self._kind} '{name}' {cause}", "check what it is given") from None

        return call

"""Jinja's sandbox, with Ansible's rules for names, calls and output."""

from collections.abc import MutableMapping
from typing import Any

import jinja2
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from moorage.tasks.dialect.mappings import Fetched
from moorage.tasks.dialect.worker import values
from moorage.tasks.dialect.worker.calling import as_arguments, first_undefined, listed
from moorage.tasks.dialect.worker.compiler import OUTSIDE, Compiler, PreviewCompiler
from moorage.tasks.dialect.worker.literals import LiteralDict, LiteralList, handed_over
from moorage.tasks.dialect.worker.lookups import GLOBALS
from moorage.tasks.dialect.worker.values import Undefined, UndefinedError, noted
from moorage.views.language.scope import Withheld

SEES_VARIABLES = "sees variables"
"""A key of a context. What is imported without context lacks it, and no template can name it."""
_DICT_METHODS = frozenset(name for name in dir(dict) if not name.startswith("_"))
_MAPPING_METHODS = frozenset(("get", "items", "keys", "values"))


class _Context(Context):
    environment: "Environment"

    def resolve_or_missing(self, key: str) -> Any:
        value = super().resolve_or_missing(key)
        return OUTSIDE if value is missing else value

    def variable(self, name: str) -> Any:
        if SEES_VARIABLES in self.parent:
            value = self.environment.rendering.reads.variable(name)
            return GLOBALS.get(name, value) if type(value) is Undefined else value
        return GLOBALS.get(name, Undefined(name=name))

    def defines(self, name: str) -> bool:
        return name in GLOBALS or (SEES_VARIABLES in self.parent and self.environment.rendering.reads.has(name))

    # A site's filters read the context through these.

    def resolve(self, key: str) -> Any:
        value = self.resolve_or_missing(key)
        return self.environment.rendering.seen(self.variable(key) if value is OUTSIDE else value)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self.resolve(key)

    def __contains__(self, name: str) -> bool:
        return self.resolve_or_missing(name) is not OUTSIDE or self.defines(name)


class Environment(SandboxedEnvironment):
    context_class = _Context
    concat = staticmethod(values.concat)
    literal_list = LiteralList
    literal_dict = LiteralDict
    masked_errors = (Exception, Withheld)
    rendering: Any
    """The `Rendering` that is under way."""

    def __init__(self, options: dict[str, Any], *, preview: bool) -> None:
        super().__init__(undefined=Undefined, optimized=False, cache_size=0, **options)
        self.options = options
        self.preview = preview
        self.code_generator_class = PreviewCompiler if preview else Compiler
        self.globals = {}

    def _load_template(self, name: str, globals: MutableMapping[str, Any] | None) -> jinja2.Template:
        template: jinja2.Template = self.rendering.included(name, self)
        return template

    def output(self, value: Any, file: str, line: int, is_final: bool) -> Any:
        """What `{{ … }}` hands on, if it is no text."""
        if type(value) is Undefined:
            noted(value, (file, line))
            if self.preview and is_final:
                raise UndefinedError(value)
        return value

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if (kind is dict and attribute not in _DICT_METHODS) or (kind is Fetched and attribute not in _MAPPING_METHODS):
            try:
                return obj[attribute]
            except KeyError:
                return Undefined(obj=obj, name=attribute)
        return obj if kind is Undefined else super().getattr(obj, attribute)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Undefined:
        return Undefined(obj=obj, name=attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is Undefined:
            return function
        if type(function) is not Macro and (undefined := first_undefined(args, kwargs)) is not None:
            return undefined
        args, kwargs = as_arguments(args, kwargs)
        try:
            return listed(handed_over(super().call(context, function, *args, **kwargs)))
        except UndefinedError as error:
            return error.value

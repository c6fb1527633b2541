"""Calling a component's own filter or test from a link."""

from typing import Any

from moorage.base.errors import suggest
from moorage.views.language.filters import ENVIRONMENT
from moorage.views.language.scope import BROKEN, LinkError, Scope, Withheld, plain
from moorage.views.site_filters.jobs import Call
from moorage.views.site_filters.model import FilterCode, code_from, own_name
from moorage.views.translating.jobs import run_job

_STEPS_A_CALL = 100
_STEPS_A_SECOND = 400_000


def resolved(kind: str, written: str, code: FilterCode) -> str:
    """The name by which the code defines a filter or test that is not built in."""
    own = code.filters if kind == "filter" else code.tests
    if not (name := own_name(written, own)):
        built_in = ENVIRONMENT.filters if kind == "filter" else ENVIRONMENT.tests
        otherwise = "see the reference, or add its Python file to the component's 'filters'"
        raise LinkError(f"there is no {kind} '{written}'", suggest(written, [*built_in, *own], otherwise=otherwise))
    if name in code.contextual:
        message = f"the {kind} '{name}' takes a template's context, which a link does not have"
        raise LinkError(message, "call it in a template of a component with 'dialect: ansible'")
    return name


def call_own(scope: Scope, kind: str, written: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    code = code_from(scope.filter_code())
    if code.broken:
        raise Withheld(BROKEN)
    result, seconds = run_job(Call(code, kind, resolved(kind, written, code), plain(args), plain(kwargs)))
    scope.spend(_STEPS_A_CALL + seconds * _STEPS_A_SECOND)
    return result

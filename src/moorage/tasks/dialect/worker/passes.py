"""Rendering a template for one host, and again as a preview where that is needed."""

from collections.abc import Callable
from typing import Any, TypeVar

from moorage.base.values import MASK
from moorage.tasks.dialect.messages import PROGRAM, Answer, Failure, Result
from moorage.tasks.dialect.worker.job import Render
from moorage.tasks.dialect.worker.library import Library
from moorage.tasks.dialect.worker.masking import true_to
from moorage.tasks.dialect.worker.reads import Answers, Reads
from moorage.tasks.dialect.worker.rendering import Rendering
from moorage.views.language.scope import LinkError, Overrun, Withheld
from moorage.views.translating.jobs import OutOfTime, limited
from moorage.views.translating.messages import Path

T = TypeVar("T")

_libraries: dict[str, Library] = {}
_inventories: dict[str, dict[Path, Answer]] = {}
_MOST_LIBRARIES = 1024
_MOST_INVENTORIES = 64
_ON_A_SECRET = LinkError(
    "this fails on a secret value",
    "check its keys and filters; the cause is not shown, as it could give the secret away",
)


def _kept(cache: dict[str, T], key: str, most: int, make: Callable[[], T]) -> T:
    if key not in cache:
        if len(cache) == most:
            del cache[next(iter(cache))]
        cache[key] = make()
    return cache[key]


def result_of(job: Render, ask: Callable[[Path], Any]) -> Result:
    library = _kept(_libraries, job.program, _MOST_LIBRARIES, lambda: Library(ask(PROGRAM)))
    answers = Answers(job.answers, _kept(_inventories, job.inventory, _MOST_INVENTORIES, dict), ask)

    def render(*, preview: bool) -> tuple[Rendering, str | Withheld | Failure]:
        rendering = Rendering(library, Reads(job.plain, answers, preview=preview), preview=preview)
        try:
            with limited(job.seconds):
                return rendering, rendering.text()
        except Withheld as withheld:
            return rendering, withheld
        except (Exception, OutOfTime) as error:
            return rendering, rendering.failure(error)

    real, outcome = render(preview=False)
    secret = real.reads.secret
    if isinstance(outcome, str) and not secret:
        return Result(outcome)
    if isinstance(outcome, Failure) and (isinstance(outcome.error, Overrun) or not (secret or outcome.undefined)):
        return Result(failures=(outcome,))
    preview, shown = render(preview=True)
    seen = [*preview.failures, shown] if isinstance(shown, Failure) else preview.failures
    if isinstance(outcome, str):
        return Result(outcome, true_to(outcome, shown) if isinstance(shown, str) else f"{MASK}\n", secret=True)
    if isinstance(outcome, Failure):
        return Result(failures=(_without_secrets(outcome, seen) if secret else outcome, *seen))
    # What is pending may make good any other failure, but gives no variable a value.
    certain = tuple(each for each in seen if each.refused or len(each.undefined) == 1)
    text = shown if isinstance(shown, str) else outcome.text
    return Result(shown=text, secret=secret, pending=outcome.value, failures=certain)


def _without_secrets(failure: Failure, previewed: list[Failure]) -> Failure:
    """The cause is told only if a preview, which knows no secret, fails in the same place."""
    alike = (each for each in previewed if (each.file, each.line) == (failure.file, failure.line))
    return next(alike, Failure(_ON_A_SECRET, failure.file, failure.line))

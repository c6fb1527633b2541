"""Other work for the process that runs translators: whatever runs a site's code, or must be stopped by force."""

import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from moorage.views.language.scope import Overrun
from moorage.views.translating.messages import Job, Path
from moorage.views.translating.processes import DEADLINE, borrowed

CPU_SECONDS = 5.0
MEMORY_BYTES = 1 << 30


class OutOfTime(BaseException):
    """Raised wherever the job happens to be. No `except Exception` may swallow it."""


def run_job(job: Job, answer: Callable[[Path], Any] = lambda path: None) -> Any:
    with borrowed() as process:
        try:
            done = process.call(job, answer)
        except Overrun:
            message = f"it did not end within {DEADLINE:g} s, or ended the process that ran it"
            raise Overrun(message, "simplify it; a filter only computes, and waits for nothing") from None
    if done.error:
        raise done.error
    return done.value


def _stop(*_: Any) -> None:
    raise OutOfTime


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    """For use in that process. It counts CPU time, so a busy machine refuses no more than an idle one."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    # It fails only where the limit is lower already.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, before[1]))
    signal.signal(signal.SIGPROF, _stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)


def overrun(error: OutOfTime | MemoryError) -> Overrun:
    if isinstance(error, MemoryError):
        return Overrun(f"this needs more than {MEMORY_BYTES >> 30} GiB of memory", "simplify it")
    return Overrun(f"this takes more than {CPU_SECONDS:g} s to compute", "simplify it")

"""Sparing Python's collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_AT_THE_START = 150_000


@contextmanager
def uncollected() -> Iterator[None]:
    """Large sites make millions of objects and no cycles, so looking for those would only take time."""
    # Only a thread that will start it again stops it, or two that overlap could leave it off for ever.
    if collecting := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def collect_late() -> None:
    """Put off a process's first collection. What its imports make stays alive, and would be searched three times."""
    usual = gc.get_threshold()

    def restore(phase: str, info: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(restore)

    gc.set_threshold(_OBJECTS_AT_THE_START)
    gc.callbacks.append(restore)

"""Sparing Python's collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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

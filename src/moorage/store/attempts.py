"""Trying again after losing to another writer."""

import time
from collections.abc import Iterator

from moorage.base.backoff import pauses
from moorage.store.driver import StoreError

_DEADLINE = 60
_LONGEST_PAUSE = 0.25


def attempts(store: str) -> Iterator[None]:
    """Go on trying, a little later each time. The deadline counts from the end of the first try, which may be long."""
    yield
    import random

    deadline = time.monotonic() + _DEADLINE
    waits = pauses(0.002, _LONGEST_PAUSE)
    while time.monotonic() < deadline:
        time.sleep(random.uniform(0, next(waits)))
        yield
    raise StoreError(f"others kept writing to the store {store} for {_DEADLINE} s; try again")

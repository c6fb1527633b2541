"""The part of a cloud that its collections use."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

from moorage.cloud import marks
from moorage.cloud.connection.cache import Cache
from moorage.cloud.connection.transport import Transport
from moorage.cloud.events import Exchange, Progress
from moorage.cloud.settings.config import Config
from moorage.cloud.settings.services import official

T = TypeVar("T")


class BaseCloud:
    """What the collections of one cloud share: its connection, its owner, its caches, and each other."""

    _kept_json: dict[tuple[type, str], dict[str, Any]] | None = None
    """If it is set, the JSON that each record was last read from is kept here, by the record's class and id."""

    def __init__(
        self,
        config: Config,
        owner: str,
        timeout: float,
        poll_interval: float,
        on_request: Callable[[Exchange], None] | None,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.name = config.name
        self.region = config.region
        self.regions = config.regions
        self.owner = marks.check_owner(owner)
        self._transport = Transport(config, on_request, timeout)
        self._poll_interval = poll_interval
        self._on_progress = on_progress
        self._collections: dict[object, Any] = {}
        self._caches: list[Cache] = []
        self._discovered = self._new_cache(f"what cloud {config.name} offers")

    def offers(self, service: str) -> bool:
        """Whether this user can reach a type of service, such as `block-storage`, in this region."""
        return self._transport.offers(official(service))

    def forget(self, *, login: bool = False) -> None:
        """Empty the caches. With `login`, also drop the token and the catalog."""
        for cache in self._caches:
            cache.clear()
        if login:
            self._transport.refresh()

    def _logged_in_with(self, auth: Mapping[str, Any]) -> Self:
        transport = self._transport
        config = transport.config.with_auth(auth)
        return type(self)(
            config, self.owner, transport.timeout, self._poll_interval, transport.on_request, self._on_progress
        )

    def _of(self, collection: Callable[[Self], T]) -> T:
        """This cloud's one instance of a collection, which is made when it is first used."""
        if collection not in self._collections:
            # Of two threads that come at once, both get the one that was stored first.
            self._collections.setdefault(collection, collection(self))
        instance: T = self._collections[collection]
        return instance

    def _new_cache(self, what: str) -> Cache:
        """A cache that `forget` empties."""
        cache = Cache(what)
        self._caches.append(cache)
        return cache

    def _report(self, progress: Progress) -> None:
        if self._on_progress:
            try:
                self._on_progress(progress)
            except Exception:
                logging.getLogger("moorage.cloud").exception("the on_progress hook failed")

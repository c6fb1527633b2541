"""Faults put into a client on purpose, to show that the checker finds each."""

import functools
import random

from moorage.site import Site
from moorage.store.drivers.sqlite import SqliteDriver
from moorage.store.leases import superseded
from moorage.store.store import Store


def _wraps(owner, name):
    def install(wrapper):
        setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))

    return install


def swap_without_comparing():
    @_wraps(SqliteDriver, "swap")
    def swap(self, real, name, data, version, discard=()):
        return real(self, name, data, self.read(name).version if name == "root" and not discard else version, discard)


def acknowledge_without_writing():
    @_wraps(Store, "append")
    def append(self, real, *arguments):
        return random.random() < 0.2 or real(self, *arguments)


def read_from_a_cache():
    cache = {}

    @_wraps(Site, "get")
    def get(self, real, *arguments, at, **options):
        if at or not cache or random.random() < 0.2:
            cache["found"] = real(self, *arguments, at=at, **options)
        return cache["found"]


def commit_in_two_parts():
    @_wraps(Site, "set")
    def set_values(self, real, values, if_revision):
        if not if_revision:
            real(self, {"shared.again": values["shared.again"]})
        return real(self, values, if_revision=if_revision)


def skip_the_fence():
    @_wraps(Store, "_update")
    def update(self, real, change):
        self._lease = None
        return real(self, change)


def watch_from_now():
    @_wraps(Site, "watch")
    def watch(self, real, component, since, timeout):
        return real(self, component, since=self.history(1)[0]["revision"], timeout=timeout)


def watch_from_too_early():
    @_wraps(Site, "watch")
    def watch(self, real, component, since, timeout):
        return real(self, component, since=max(since - 2, 1), timeout=timeout)


def prune_what_is_in_use():
    @_wraps(Store, "_mark")
    def mark(self, real, snapshot, alive, unused):
        return True


def refuse_and_write():
    @_wraps(Site, "set")
    def set_values(self, real, values, if_revision):
        real(self, values)
        raise superseded()

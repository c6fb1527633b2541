"""The clients of a history. Each is a process that uses a site as a program would, and logs every call.

A call is logged before it is made and after it ends, in one file, so the order of the lines is that of real time.
"""

import json
import os
import random
import re
import time
from contextlib import suppress

from moorage import InputError
from moorage.site import Site
from moorage.store.blobs import MissingBlob
from moorage.store.driver import StoreError
from moorage.store.leases import Busy, Superseded
from tests.histories import flaws

TERM = 0.6
WRITERS = ("writer0", "writer1", "swapper0", "holder0", "holder1")
NAMES = (*WRITERS, "reader0", "watcher0", "pruner0")
SITE = """
hosts: {h1: {}, h2: {}}
components:
  shared:
    settings: {last: {default: ""}, again: {default: ""}, fence: {default: 0}, MARKS}
  rare:
    settings: {last: {default: ""}}
  all:
    placement: {host_pattern: "*"}
    settings: {shared: {link: "{{ shared }}"}, rare: {link: "{{ rare.last }}"}}
""".replace("MARKS", ", ".join(f"{name}: {{default: 0}}" for name in WRITERS))


class Client:
    def __init__(self, name, folder, url, life=0):
        self.name, self.site = name, Site(folder, url)
        self._log = os.open(folder / "log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._random, self._count = random.Random(f"{name} {life}"), life * 1_000_000

    def call(self, kind, work, **given):
        """What `work` gives, or None if it did not succeed."""
        self._count += 1
        mine, found = {"client": self.name, "count": self._count}, None
        self._note(mine | {"kind": kind} | given)
        try:
            found = work()
            end = {"outcome": "ok"} | found
        except (Busy, Superseded):
            end = {"outcome": "refused"}
        except InputError as error:
            end = _refusal(str(error))
        except Exception as error:
            excused = isinstance(error, StoreError) and not isinstance(error, MissingBlob)
            end = {"outcome": "unknown" if excused else "wrong", "error": f"{type(error).__name__}: {error}"}
        self._note(mine | end)
        if end["outcome"] == "unknown":
            time.sleep(0.1)
        return found

    def _note(self, entry):
        # The newline comes first, so that a line which a kill has torn does not spoil the next.
        os.write(self._log, b"\n" + json.dumps(entry).encode())

    def write(self, expected=None, fence=0):
        count = self._count + 1
        token = f"{self.name}/{count}"
        values = {"shared.last": token, "shared.again": token, f"shared.{self.name}": count}
        values |= {"shared.fence": fence} if fence else {}
        values |= {"rare.last": token} if self._random.random() < 0.3 else {}

        def write():
            return {"revision": self.site.set(values, if_revision=expected)["revision"]}

        return self.call("write", write, expected=expected, fence=fence)

    def read(self, at=None):
        def read():
            found = self.site.get("all", host=self._random.choice(["h1", "h2"]), at=at, versioned=True)
            return {"revision": found["revision"], "state": found["value"]["shared"] | {"rare": found["value"]["rare"]}}

        return self.call("read" if at is None else "recall", read)

    def watch(self, since):
        def watch():
            found = self.site.watch("rare", since=since, timeout=self._random.choice([0, 0.2]))
            return {"revision": found["revision"], "changed": bool(found["views"])}

        return self.call("watch", watch, since=since)

    def writer(self):
        self.write()

    def swapper(self):
        if seen := self.read():
            self.write(seen["revision"])

    def reader(self):
        if seen := self.read():
            self.read(max(seen["revision"] - self._random.randrange(4), 1))

    def watcher(self):
        seen = self.read()
        while seen and (seen := self.watch(seen["revision"])):
            self.read(seen["revision"])

    def pruner(self):
        self.call("prune", lambda: self.site.prune(self._random.choice([1, 3, 30])))
        time.sleep(0.1)

    def holder(self):
        with suppress(Busy, Superseded, StoreError), self.site._workspace.store.applying(self.name, TERM) as lease:
            self.call("hold", dict, fence=lease.fence)
            for _ in range(5):
                self.write(fence=lease.fence)
                time.sleep(0.02)
        time.sleep(0.05)


def _refusal(message):
    if head := re.search(r"the store is at revision (\d+)", message):
        return {"outcome": "refused", "revision": int(head[1])}
    return {"outcome": "refused"} if "has been pruned" in message else {"outcome": "wrong", "error": message}


def live(name, folder, url, life, flaw):
    if flaw:
        getattr(flaws, flaw)()
    client, parent = Client(name, folder, url, life), os.getppid()
    while os.getppid() == parent:
        getattr(client, name.rstrip("0123456789"))()
        time.sleep(0.01)

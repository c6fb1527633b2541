"""The other processes of the contract suite. Each says that it is ready, and waits for a line."""

import sys
from pathlib import Path

from moorage.store.blobs import MissingBlob, Ref, load_all
from moorage.store.drivers.urls import open_driver
from moorage.store.leases import Superseded
from moorage.store.store import Store
from tests.store.support import following


def pause():
    print("ready", flush=True)
    sys.stdin.readline()


def count(store, times):
    """Add one to a record, again and again."""
    pause()
    done = 0
    while done < int(times):
        data, version = store.driver.read("counter") or (b"0", 0)
        done += store.driver.swap("counter", b"%d" % (int(data) + 1), version)


def write(store, name, times):
    """Commit and record. Half of what it writes is soon garbage, and some of that comes back."""
    pause()
    for step in range(int(times)):
        while not _append(store, {f"{name}-{step}": step, "toggle": [Ref(["inner", step % 2])]}):
            pass
        store.record({"journal": {f"{name}-{step}": Ref([name, step])}})


def write_half(store):
    """Stop in the middle of a commit."""
    put = store.driver.put_blobs

    def put_half(blobs):
        put(dict(list(blobs.items())[::2]))
        pause()

    store.driver.put_blobs = put_half
    _append(store, {f"h{number}": number for number in range(300)})


def _append(store, views):
    try:
        return store.append(following(store.revision(), **views))
    except MissingBlob:
        # The revision that it built on has been overtaken and pruned.
        return False


def prune(store):
    """Prune until told to stop through the ledger, and say how many blobs went."""
    pause()
    deleted = 0
    while not store.root().ledger.get("stop"):
        deleted += store.prune(1)
    print(deleted)


def watch(store):
    """Say how many views each revision had when it was first seen, up to the second."""
    seen = {1: len(store.revision().views)}
    print("ready", flush=True)
    while 2 not in seen:
        revision = store.revision()
        load_all(revision.views.values())
        seen[revision.number] = len({ref.load()["host"] for ref in revision.views.values()})
    print(seen)


def hold(store, term):
    """Hold the lease, and then try to write."""
    with store.applying("the worker", float(term)):
        pause()
        try:
            store.record({"journal": {"late": 1}})
        except Superseded:
            print("refused")


def commit_for_ever(store, name):
    """Commit without a pause, until told to stop through the ledger."""
    pause()
    while not store.root().ledger.get("stop"):
        store.committing(lambda: _append(store, {name: 1}) or None)


def take_a_turn(store):
    """Stop in the middle of a turn, having read the revision to build on. Say how many attempts it took."""
    bases = []

    def attempt():
        bases.append(store.revision())
        if len(bases) == 2:
            pause()
        return (len(bases) > 1 and store.append(following(bases[-1], worker=1))) or None

    store.committing(attempt)
    print(len(bases))


if __name__ == "__main__":
    job, url, *words = sys.argv[1:]
    opened = Store(open_driver(url, Path()))
    globals()[job](opened, *words)
    opened.close()

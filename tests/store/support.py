"""What the tests of every kind of store share. Each folder's conftest.py supplies `store_url`."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from msgspec.structs import replace

from moorage.store.blobs import Ref, digest_of
from moorage.store.drivers.urls import open_driver
from moorage.store.store import Store

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def connect(tmp_path):
    """Opens stores by URL, and closes them after the test."""
    with ExitStack() as stack:

        def connect(url, **options):
            store = Store(open_driver(url, tmp_path), **options)
            stack.callback(store.close)
            return store

        yield connect


@pytest.fixture
def store(connect, store_url):
    return connect(store_url)


@pytest.fixture
def spawn(store_url):
    """Starts a function of workers.py on the same store, in a process of its own."""
    with ExitStack() as stack:

        def spawn(job, *words):
            command = [sys.executable, "-m", "tests.store.workers", job, store_url, *map(str, words)]
            pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, text=True, **pipes))
            stack.callback(process.kill)
            assert process.stdout.readline() == "ready\n"
            return process

        yield spawn


def tell(process):
    """Let a worker go on."""
    process.stdin.write("\n")
    process.stdin.flush()


def answer(process):
    """What a worker says last."""
    output, _ = process.communicate(timeout=100)
    assert process.returncode == 0
    return output.strip()


def following(revision, **views):
    """The next revision, with these views changed."""
    changes = {name: Ref(view) for name, view in views.items()}
    return replace(revision, number=revision.number + 1, views=revision.views.updated(changes))


def commit(store, **views):
    assert store.append(following(store.revision(), **views))


def views_of(revision):
    return {name: ref.load() for name, ref in revision.views.items()}


def blobs_of(contents):
    return {digest_of(data): data for data in contents}

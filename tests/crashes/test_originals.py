"""Wherever a run is cut off, the file that a task overwrites comes back."""

import itertools
import os
from contextlib import contextmanager

import pytest

from tests.crashes.harness import HELPER, at_each_point
from tests.support import Sandbox

MOST = int(os.environ.get("MOORAGE_TEST_CRASHES", "4"))


@pytest.mark.parametrize("act", ["apply", "destroy"])
def test_the_original_survives(tmp_path, own_home, act):
    folders = itertools.count()

    @contextmanager
    def anew():
        box = Sandbox(tmp_path / f"site-{next(folders)}").write("theirs", "f")
        box.tasks("- {name: f, file: {path: f, content: ours}}").write("site: {name: one}", "name.yaml")
        if act == "destroy":
            box.converge()

        def state(outcome):
            box.destroy()
            return box.read("f"), sorted(os.listdir(box.path)), os.listdir(own_home / "state")

        yield getattr(box, act), state
        assert box.read("f") == "theirs"

    at_each_point(anew, lambda point: (point.victim, point.step) == (HELPER, "app.f"), most=MOST)

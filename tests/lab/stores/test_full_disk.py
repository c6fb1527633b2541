"""A store on a small file system of its own, which something else fills."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from moorage.store.driver import StoreError
from tests.lab.apt import run
from tests.support import Sandbox


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(prefix="moorage-disk-") as folder:
        run("mount", "-t", "tmpfs", "-o", "size=256m,mode=755", "tmpfs", folder)
        yield Path(folder)
        run("umount", "--lazy", folder)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def site_on(url, tmp_path):
    box = Sandbox(tmp_path / "site", url)
    box.tasks("- {name: f, file: {path: out, content: '{{ app.word }}'}}", "{word: {default: first}}").converge()
    box.set({"app.word": "second"})
    return box


def test_sqlite_can_still_be_read_and_backed_up(disk, tmp_path):
    box = site_on(str(disk / "store.db"), tmp_path)
    fill(disk)
    for words in (["set", "app.word=third"], ["apply", "--yes"]):
        assert "free space" in box.run(*words, status=1).stderr
    assert (box.read("out"), box.get("app.word", host="here")) == ("first", "second")
    assert box.backup(tmp_path / "backup") == {"revision": 2}
    with pytest.raises(StoreError, match="No space left"):
        box.backup(disk / "backup")
    (disk / "filler").unlink()
    assert (box.converge(), box.read("out"), (disk / "backup").exists()) == (["app.f"], "second", False)

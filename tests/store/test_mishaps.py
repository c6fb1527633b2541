"""What users see, and can do next, when the store is damaged, full or locked, or its key is lost."""

import random
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from moorage import MoorageError
from moorage.store.driver import StoreError
from moorage.store.keys import key_path
from tests.support import Sandbox

SETTINGS = "{word: {default: first}, password: {generate: password}}"
TASKS = "- {name: f, file: {path: out, content: '{{ app.word }} {{ app.password }}'}}"


@pytest.fixture
def applied(box):
    box.tasks(TASKS, SETTINGS).converge()
    box.set({"app.word": "second"})
    return box


def everything(box):
    with box.open() as site:
        views = [site.get("app", host="here", at=each["revision"], reveal=True) for each in site.history()]
        ledger = {name: dict(table) for name, table in site._workspace.store.root().ledger.items()}
        return views, site.export(), ledger


def misread(box, folder, damaged_files):
    """How many of the damaged files were refused, and how many gave a wrong answer."""
    right, refused, wrong = everything(box), 0, 0
    for number, data in enumerate(damaged_files):
        (path := folder / f"{number}.db").write_bytes(data)
        try:
            wrong += everything(Sandbox(box.path, str(path))) != right
        except MoorageError as error:
            refused += "backup" in str(error)
            wrong += "backup" not in str(error)
        path.unlink()
    print(f"{number + 1} files: {refused} refused, {wrong} wrong")
    return refused, wrong


def flipped(data, places):
    return (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in places)


def with_a_damaged_root(box):
    data = (box.path / ".moorage/store.db").read_bytes()
    with box.open() as site:
        root = site._workspace.store.driver.read("root").data
    return flipped(
        data, (start + at for start in range(len(data)) if data.startswith(root, start) for at in range(len(root)))
    )


def test_no_flipped_bit_of_the_root_gives_a_wrong_answer(applied, tmp_path):
    refused, wrong = misread(applied, tmp_path, with_a_damaged_root(applied))
    assert (refused > 100, wrong) == (True, 0)


def test_without_its_checksum_some_would(applied, tmp_path, monkeypatch):
    monkeypatch.setattr("moorage.store.store._is_whole", lambda *_: True)
    files = with_a_damaged_root(applied)
    with pytest.raises((AssertionError, KeyError)):
        assert misread(applied, tmp_path, files)[1] == 0


def test_damage_anywhere_in_the_file_gives_the_right_answer_or_says_to_restore(applied, tmp_path, flips=150):
    data = (applied.path / ".moorage/store.db").read_bytes()
    used, pages = [at for at, byte in enumerate(data) if byte], range(0, len(data), 4096)
    files = [*flipped(data, random.Random(1).sample(used, min(flips, len(used))))]
    files += [data[:at] + bytes(4096) + data[at + 4096 :] for at in pages] + [data[: at + 100] for at in pages]
    refused, wrong = misread(applied, tmp_path, files)
    assert (refused > 50, wrong) == (True, 0)


def test_a_damaged_store_changes_no_host_and_its_backup_takes_over(applied):
    backup, store = applied.path / "backup", applied.path / ".moorage/store.db"
    applied.backup(backup)
    store.write_bytes(store.read_bytes().replace(b"second", b"secand"))
    assert "damaged blob" in applied.run("apply", "--yes", status=1).stderr
    assert "damaged blob" in applied.run("store", "backup", backup, status=1).stderr
    assert applied.read("out").startswith("first ")
    assert "move it away" in applied.run("store", "restore", backup, status=2).stderr
    store.unlink()
    applied.restore(backup)
    assert applied.converge() == ["app.f"]
    assert applied.read("out") == f"second {applied.get('app.password', host='here', reveal=True)}"


def test_without_the_key_no_host_changes_and_no_secret_is_made_anew(applied):
    before, key = applied.read("out"), key_path().read_bytes()
    key_path().unlink()
    assert f"their key {key_path()} is missing" in applied.run("apply", "--yes", status=1).stderr
    assert (applied.read("out"), key_path().exists()) == (before, False)
    assert applied.get("app", host="here") == {"word": "second", "password": "<secret>"}
    assert applied.backup(applied.path / "backup") == {"revision": 2}
    key_path().write_bytes(key)
    assert applied.converge() == ["app.f"]
    assert applied.read("out") == before.replace("first", "second")


def test_a_site_whose_key_is_gone_for_good_goes_on_in_a_new_store(applied):
    key_path().unlink()
    applied.write(applied.run("export").stdout, "overrides.yaml")
    (applied.path / ".moorage").rename(applied.path / "old")
    assert applied.converge(accept_store=True) == ["app.f"]
    assert applied.read("out") == f"second {applied.get('app.password', host='here', reveal=True)}"


def test_a_commit_that_the_file_has_no_room_for_changes_nothing(applied):
    """A limit on the size of files needs no root. tests/lab/stores fills a real file system."""
    before, text = everything(applied), random.Random(1).randbytes(1 << 19).hex()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))

    command = applied.command("set", "app.word", "--stdin")
    ran = subprocess.run(command, input=text, capture_output=True, text=True, preexec_fn=limit, timeout=60)
    assert (ran.returncode, "free space" in ran.stderr) == (1, True), ran.stderr
    assert everything(applied) == before
    assert applied.set({"app.word": text})["revision"] == 3


def test_a_process_that_keeps_the_file_locked_stops_writes_only(applied, monkeypatch):
    monkeypatch.setattr("moorage.store.drivers.sqlite._DEADLINE", 0.2)
    with closing(sqlite3.connect(applied.path / ".moorage/store.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match=r"is locked; another process has held its lock"):
            applied.set({"app.word": "third"})
        assert applied.get("app.word", host="here") == "second"


@pytest.mark.parametrize("replaced", [False, True])
def test_a_store_that_goes_away_under_a_process_acknowledges_nothing_more(applied, replaced):
    applied.backup(applied.path / "backup")
    with applied.open() as site:
        site.set({"app.word": "third"})
        shutil.rmtree(applied.path / ".moorage")
        if replaced:
            applied.restore(applied.path / "backup")
        with pytest.raises(StoreError, match="deleted or replaced while in use"):
            site.set({"app.word": "into the void"})
    assert [each["revision"] for each in applied.history()] == ([2, 1] if replaced else [])

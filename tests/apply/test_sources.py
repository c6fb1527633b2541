"""Directories that are copied whole, and sources too large to hold in memory."""

import random
from types import SimpleNamespace

import pytest

from moorage.base.errors import MoorageError
from moorage.client.files import _contents
from moorage.server.web.uploads import Upload, unpacked
from moorage.store.blobs import Ref
from tests.apply.support import mode, states

COPY = "- {name: keeper, file: {path: keeper}}\n- {name: t, file: {path: out, source: www}}"


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.fixture
def www(box):
    for name in ("index.html", ".htaccess", "bin/run", "key", "site.yaml", ".git/HEAD"):
        box.write(f"text of {name}", f"www/{name}")
    (box.path / "www/bin/run").chmod(0o755)
    (box.path / "www/key").chmod(0o600)
    (box.path / "www/empty").mkdir()
    (box.path / "www/latest").symlink_to("bin")
    (box.path / "keeper").touch()
    return box.path / "www"


def test_a_directory_is_copied_with_its_links_and_secrets(box, www, tmp_path):
    box.tasks(COPY.replace("out", str(out := tmp_path / "out"))).converge()
    assert names_in(out) == [".htaccess", "bin", "bin/run", "empty", "index.html", "key", "latest", "site.yaml"]
    assert [mode(out / name) for name in ("bin/run", "key", "index.html")] == [0o755, 0o600, 0o644]
    assert (out / "latest").is_symlink() and (out / "key").read_text() == "text of key"
    assert b"text of key" not in box.stored_bytes()
    assert box.converge() == []
    box.destroy()
    assert not out.exists()


def test_a_copy_follows_its_source_and_spares_what_others_have_there(box, www):
    (www / "site.yaml").unlink()
    box.write("theirs", "out/index.html").write("upload", "out/bin/upload").tasks(COPY).converge()
    (www / ".htaccess").unlink()
    box.write("defaced", "out/bin/run")
    plan = box.plan()
    assert [step["summary"] for step in plan["steps"]] == ["out/.htaccess", "out/bin/run (changed on the host)"]
    assert states(plan) == [("t", "remove", "ready"), ("t", "update", "ready")]
    box.converge()
    assert box.read("out/bin/run") == "text of bin/run"
    box.destroy()
    assert names_in(box.path / "out") == ["bin", "bin/upload", "index.html"] and box.read("out/index.html") == "theirs"


def test_a_directory_that_holds_the_site_is_refused(box):
    assert "would copy the file that declares it" in box.tasks("- {name: t, file: {path: /x, source: .}}").faults()[0]


def test_a_large_source_goes_through_the_store_in_pieces(box):
    data = random.Random(1).randbytes(9 << 20)
    (box.path / "large").write_bytes(data)
    box.tasks("- {name: t, file: {path: copy, source: large}}").converge()
    assert (box.path / "copy").read_bytes() == data
    assert box.commit()["revision"] == 1
    (box.path / "large").write_bytes(data[::-1])
    box.converge()
    box.prune(keep=2)
    (box.path / "large").unlink()
    box.converge(revision=box.revert(1)["revision"])
    assert (box.path / "copy").read_bytes() == data


def test_a_large_source_with_a_private_key_is_still_a_secret(box):
    (box.path / "large").write_bytes(b"x" * (2 << 20) + b"-----BEGIN PRIVATE KEY-----\nunheard-of")
    box.tasks("- {name: t, file: {path: copy, source: large}}").converge()
    assert mode(box.path / "copy") == 0o600 and b"unheard-of" not in box.stored_bytes()


def test_a_piece_that_changes_after_it_was_read_is_refused():
    with pytest.raises(MoorageError, match="has changed since it was read"):
        Ref.deferred(b"before", lambda: b"after").peek()


def test_a_copy_is_no_more_open_than_its_source(box):
    modes = {"private": 0o700, "theirs": 0o700, "shared": 0o640}
    box.write("", "www/private/t").write("", "www/theirs/t").write("", "www/shared").write("", "out/theirs/other")
    for name, bits in modes.items():
        (box.path / "www" / name).chmod(bits)
    box.tasks(COPY).converge()
    names = ("private", "private/t", "theirs", "theirs/t", "shared")
    assert [mode(box.path / "out" / name) for name in names] == [0o700, 0o600, 0o755, 0o600, 0o640]
    (box.path / "www/private").chmod(0o755)
    (box.path / "www/shared").chmod(0o604)
    assert (box.converge(), box.converge()) == (["app.t"], [])
    assert [mode(box.path / "out" / name) for name in names] == [0o755, 0o644, 0o755, 0o600, 0o604]


@pytest.mark.parametrize("path", ["www/out", "www", "alias/out", "."])
def test_a_copy_into_its_own_source_is_refused(box, path):
    (box.write("", "www/www/a").path / "alias").symlink_to("www")
    assert "into its own 'source'" in box.tasks(f"- {{name: t, file: {{path: {path}, source: www}}}}").faults()[0]


def two_copies(box, path):
    box.write("", "www/v1/page").write("", "www/readme").write("", "extra/page")
    (box.path / "www/current").symlink_to("v1")
    return box.tasks(f"""
        - {{name: www, file: {{path: out, source: www}}}}
        - {{name: extra, file: {{path: {path}, source: extra}}}}
    """)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("out/v1", "manages out/v1, as does app.www"),
        ("out/readme/more", "out/readme, which is a file of app.www"),
        ("out/current/page", "out/v1/page, which is part of app.www"),
        ("www/more", "would put www/more into the 'source' of app.www"),
    ],
)
def test_copies_that_overlap_are_refused(box, path, said):
    assert said in two_copies(box, path).faults()[0]


@pytest.mark.parametrize("path", ["out/more", "out/current/more"])
def test_a_copy_may_be_inside_another(box, path):
    assert (two_copies(box, path).converge(), box.converge()) == (["app.www", "app.extra"], [])


def test_a_directory_that_is_sent_to_a_server_keeps_its_mode(box):
    (box.write("", "www/private/t").path / "www/private").chmod(0o700)
    sent = _contents(box.path, SimpleNamespace(names={"www/private/t"}))
    with unpacked(Upload(**sent)) as site:
        assert [mode(site / name) for name in ("www", "www/private")] == [0o755, 0o700]

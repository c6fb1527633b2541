"""Downloads and archives, from a web server on loopback."""

import hashlib
import io
import os
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.archive_members import listing_of
from tests.apply.support import mode
from tests.apply.test_sources import names_in
from tests.crashes.support import failure


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers.get("Authorization")))
        page = self.server.pages.get(self.path.partition("?")[0])
        if isinstance(page, str):
            self.send_response(302)
            self.send_header("Location", page)
        else:
            self.send_response(404 if page is None else 200)
            self.send_header("Content-Length", str(len(page or b"") + (self.path == "/short")))
        self.end_headers()
        self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def checksum(data, algorithm="sha256"):
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def download(box, url, expected, more=""):
    task = f"- {{name: t, download: {{path: out/f, url: '{url}', checksum: '{expected}', {more}}}}}"
    return box.tasks(task, "{pw: {secret: true, default: correct-horse}}")


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_a_download_is_fetched_once_repaired_and_taken_back(box, web, algorithm):
    web.pages["/f"] = b"new"
    download(box.write("theirs", "out/f"), f"{web.url}/f", checksum(b"new", algorithm), "mode: '0755'").plan()
    assert web.asked == []
    assert (box.converge(), box.converge(), len(web.asked)) == (["app.t"], [], 1)
    assert (box.read("out/f"), mode(box.path / "out/f")) == ("new", 0o755)
    assert "changed on the host" in box.write("edited", "out/f").apply()["steps"][0]["summary"]
    box.destroy()
    assert box.read("out/f") == "theirs"


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("/other", f"has the checksum {checksum(b'other')}, and {checksum(b'new')} was expected"),
        ("/missing?token=t0ken", "/missing: the server answers 404"),
        ("/short", "was cut off"),
        ("/local", "cannot download"),
    ],
)
def test_a_bad_download_changes_nothing(box, web, own_home, page, reason):
    web.pages |= {"/other": b"other", "/short": b"new", "/local": f"file://{box.write('new', 'local').path}/local"}
    assert reason in failure(download(box, web.url + page, checksum(b"new")).apply())
    assert not (box.path / "out").exists() and not list(own_home.rglob("spool"))


def test_a_password_follows_no_redirect_and_shows_nowhere(box, web):
    web.pages |= {"/a": "/b", "/b": b"new"}
    download(box, f"{web.url}/a", checksum(b"new"), "url_username: u, url_password: '{{ pw }}'")
    assert "correct-horse" not in str([box.plan(), box.apply()])
    assert web.asked == [("/a", "Basic dTpjb3JyZWN0LWhvcnNl"), ("/b", None)]


def tar(*members):
    """Each is a name with bytes, or with a type and a link's target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = content
                archive.addfile(info)
    return data.getvalue()


def link(target):
    return tarfile.SYMTYPE, target


def unarchive(box, data, more=""):
    (box.path / "archive").write_bytes(data)
    return box.tasks(f"- {{name: t, unarchive: {{path: out, source: archive, {more}}}}}")


def test_an_archive_of_the_real_tar_is_unpacked_repaired_and_removed(box, web, tmp_path):
    (tmp_path / "app-1/bin").mkdir(parents=True)
    (tmp_path / "app-1/bin/app").write_text("program")
    (tmp_path / "app-1/bin/app").chmod(0o4777)
    os.link(tmp_path / "app-1/bin/app", tmp_path / "app-1/twin")
    (tmp_path / "app-1/bin/up").symlink_to("../twin")
    data = web.pages["/a"] = subprocess.check_output(["tar", "-czC", tmp_path, "./app-1"])
    keys = f"path: out/app, url: {web.url}/a, checksum: '{checksum(data)}', strip_components: 1"
    box.tasks(f"- {{name: t, unarchive: {{{keys}}}}}")
    assert (box.converge(), box.converge(), len(web.asked)) == (["app.t"], [], 1)
    assert (box.read("out/app/bin/up"), mode(box.path / "out/app/bin/app")) == ("program", 0o755)
    (box.path / "out/app/twin").unlink()
    assert "changed on the host: twin" in box.apply()["steps"][0]["summary"]
    assert box.read("out/app/twin") == "program"
    box.destroy()
    assert not (box.path / "out").exists()


def test_a_new_version_replaces_the_old_and_spares_what_others_added(box):
    unarchive(box, tar(("lib/1.jar", b"1"), ("conf", b"1"), ("a/b", b"1"), ("c", b"1"), ("old", b"1"))).converge()
    box.write("rows", "out/lib/data").write("edited", "out/old")
    unarchive(box, tar(("lib/2.jar", b"2"), ("conf", b"2"), ("a", b"2"), ("c/d", b"2"))).converge()
    assert names_in(box.path / "out") == ["a", "c", "c/d", "conf", "lib", "lib/2.jar", "lib/data", "old"]
    box.write("edited", "out/conf").destroy()
    assert names_in(box.path / "out") == ["conf", "lib", "lib/data", "old"]


def test_a_zip_from_windows_is_unpacked(box):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        (info := zipfile.ZipInfo("a\\b.txt")).create_system = 0
        archive.writestr(info, "text")
    unarchive(box, data.getvalue()).converge()
    assert box.read("out/a/b.txt") == "text"


@pytest.mark.parametrize("name", ["theirs", "link/f"])
def test_an_archive_replaces_nothing_of_others_and_follows_none_of_their_links(box, name):
    box.write("theirs", "out/theirs").write("", "outside/keep")
    (box.path / "out/link").symlink_to("../outside")
    assert "would replace what others have" in failure(unarchive(box, tar(("first", b""), (name, b"x"))).apply())
    assert names_in(box.path / "out") == ["link", "theirs"] and names_in(box.path / "outside") == ["keep"]


def test_a_link_that_took_the_place_of_our_directory_is_not_followed(box):
    unarchive(box.write("x", "outside/f"), tar(("d/f", b"x"))).converge()
    (box.path / "out/d").rename(box.path / "moved")
    (box.path / "out/d").symlink_to("../outside")
    box.destroy()
    assert box.read("outside/f") == "x"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (tar(("../f", b"")), "leads out"),
        (tar(("a/../../f", b"")), "leads out"),
        (tar(("/f", b"")), "leads out"),
        (tar(("l", link(".."))), "may lead out"),
        (tar(("l", link("/tmp"))), "may lead out"),
        (tar(("here", link(".")), ("l", link("here/.."))), "may lead out"),
        (tar(("d/l", link("..")), ("d/l/m", link("../.."))), "would be written through"),
        (tar(("l", link("f")), ("l", b"")), "twice"),
        (tar(("h", (tarfile.LNKTYPE, "../f"))), "leads out"),
        (tar(("l", link("f")), ("h", (tarfile.LNKTYPE, "l"))), "no file of the archive"),
        (tar(("null", (tarfile.CHRTYPE, ""))), "is a device"),
        (tar(("bomb", bytes(2 << 20))), "does not fit"),
        (tar(("f", os.urandom(9999)))[:5000], "is not a whole zip or tar"),
        (b"<html>Not found</html>", "is not a whole zip or tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_before_anything_is_written(tmp_path, data, reason):
    (tmp_path / "archive").write_bytes(data)
    with pytest.raises(Failure, match=reason):
        listing_of(str(tmp_path / "archive"), 0, 1 << 20)


def test_a_new_url_must_have_the_old_checksum(box, web):
    web.pages |= {"/1": b"one", "/2": b"two", "/mirror": b"one"}
    download(box, f"{web.url}/1", checksum(b"one")).converge()
    forgotten = download(box, f"{web.url}/2", checksum(b"one"), "mode: '0600'").apply()
    assert f"has the checksum {checksum(b'two')}" in failure(forgotten)
    assert (box.read("out/f"), mode(box.path / "out/f")) == ("one", 0o644)
    assert download(box, f"{web.url}/mirror", checksum(b"one")).apply()["failed"] == 0
    assert (box.converge(), [path for path, _ in web.asked]) == ([], ["/1", "/2", "/mirror"])


def test_a_new_version_keeps_a_copy_of_an_edited_member(box, own_home):
    unarchive(box, tar(("conf", b"1"), ("app", b"1"))).converge()
    unarchive(box.write("mine", "out/conf"), tar(("conf", b"2"), ("app", b"2")))
    summary = box.plan()["steps"][0]["summary"]
    box.apply()
    assert box.read("out/conf") == "2"
    box.destroy()
    (copy,) = own_home.rglob("edited.*")
    assert copy.read_text() == "mine" and "changed on the host: conf;" in summary and f"to {copy.parent})" in summary


@pytest.mark.parametrize(
    ("there", "expected"),
    [("other", [0o750, 0o700, 0o644, 0o644]), ("out/private/other", [0o755, 0o755, 0o600, 0o640])],
)
def test_what_an_archive_keeps_private_stays_so(box, tmp_path, there, expected):
    (tmp_path / "app/private").mkdir(0o700, parents=True)
    (tmp_path / "app").chmod(0o750)
    for name in ("private/t", "f"):
        (tmp_path / "app" / name).touch(0o644)
    unarchive(box.write("", there), subprocess.check_output(["tar", "-cC", tmp_path, "app"]), "strip_components: 1")
    assert (box.converge(), box.converge()) == (["app.t"], [])
    assert [mode(box.path / "out" / name) for name in (".", "private", "private/t", "f")] == expected

"""Installing as a user would, outside the checkout, with the base dependencies alone.

MOORAGE_TEST_PYTHONS names further interpreters to try, separated by spaces.
"""

import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHONS = [sys.executable, *os.environ.get("MOORAGE_TEST_PYTHONS", "").split()]


def run(*words, status=0, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=cwd, env=environment, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", PYTHONS)
def test_an_installed_moorage_applies_hello_and_has_all_its_parts(tmp_path, python, source):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(python, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/python", "-m", "pip", "install", "--quiet", package)
    (site := tmp_path / "site").mkdir()

    def moorage(*words, status=0):
        return run(tmp_path / "venv/bin/moorage", *words, status=status, cwd=site)

    assert moorage("--version").startswith("moorage 0.")
    moorage("init", "--example", "hello")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        moorage("commit")
        moorage("set", f"web.port={free.getsockname()[1]}")
    try:
        moorage("apply", "--yes")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"Hello" in direct.open(moorage("get", "web.url").strip(), timeout=30).read()
        moorage("doctor")
    finally:
        moorage("destroy", "--yes")

    for name, file in (("ansible", "galaxy.yml"), ("puppet", "metadata.json")):
        assert (folder := Path(moorage("integration", name).strip())).is_relative_to(tmp_path)
        assert (folder / file).exists()
    assert (folder.with_name("ceph-mgr") / "moorage/module.py").exists()
    tracked = run("git", "ls-files", "src/moorage", cwd=ROOT).split()
    assert [it for it in tracked if not (folder.parents[2] / it.removeprefix("src/")).exists()] == []

    assert "pip install 'psycopg[binary]" in moorage("--store", "postgresql://127.0.0.1/x", "history", status=1)
    assert "pip install 'starlette" in moorage("serve", status=1)
    cure = moorage("cloud", "servers", "list", status=2).partition("install it with: ")[2]
    run("sh", "-c", cure)
    assert "console-log" in moorage("cloud", "servers", "--help")

"""`get` and `inventory` start without click: what they may import, and that they read a line as click does."""

import json
import shlex
import subprocess
import sys

import pytest

from moorage.cli import lookups
from moorage.cli.group import moorage
from moorage.site import Site

OURS = """
    base base.backoff base.bundle base.errors base.fields base.folder base.host base.memory base.moments base.results
    base.scalars base.site_state base.text base.values cli cli.lookups cli.main cli.output engine engine.registry loader
    loader.discovery loader.store_lookup results results.inventory results.views site site.facade site.inventory
    site.reading site.showing site.workspace store store.attempts store.blobs store.driver store.drivers
    store.drivers.sqlite store.drivers.urls store.intent store.keys store.revision store.sections store.store
    store.table store.tokens views views.labels views.language views.language.scope views.model views.stored
"""
OTHERS = """
    __future__ atexit collections.abc contextlib contextvars fcntl functools gc glob hashlib importlib math msgspec
    pathlib pwd re signal sqlite3 threading typing zlib
"""


def imported(program, *words):
    """The modules that a program has when it ends."""
    listing = "import os, sys\ntry:\n    {}\nfinally:\n    os.write(2, ' '.join(sys.modules).encode())"
    command = [sys.executable, "-c", listing.format(program), *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    return set(done.stderr.split()), done.stdout


@pytest.mark.parametrize("line", ["get app.port --host web1 --json", "inventory --json --site-wide --host=web1"])
def test_a_lookup_imports_only_what_is_listed(tmp_path, line):
    """Each module costs every host's lookup a third of a millisecond or more. Import a new one where it is used."""
    app = {"placement": {"host_pattern": "*"}, "settings": {"port": {"default": 8123}}}
    (tmp_path / "site.yaml").write_text(json.dumps({"hosts": {"web1": {}}, "components": {"app": app}}))
    with Site(tmp_path) as site:
        site.commit()
    found, printed = imported("from moorage.cli.main import main; main()", "-C", tmp_path, *line.split())
    allowed, _ = imported(f"sys.modules['typing_extensions'] = None; import {', '.join(OTHERS.split())}")
    assert "8123" in printed
    assert "typing_extensions" not in found
    assert found - allowed - {"moorage", *(f"moorage.{name}" for name in OURS.split())} == set()


@pytest.mark.parametrize(
    "line",
    [
        "get app",
        "-C . --store a.db --store b.db get --reveal app.port --versioned --json --host web1",
        "get app --host=web1 --host web2",
        "get app --host --json",
        "get '' --host=",
        "inventory",
        "inventory --json --site-wide --reveal --host=web1 --host web2",
    ],
)
def test_a_usual_line_means_what_it_does_to_click(line, monkeypatch):
    calls = []
    for name in ("get", "inventory"):
        defaults = getattr(lookups, name).__defaults__
        names = getattr(lookups, name).__code__.co_varnames[1 : getattr(lookups, name).__code__.co_argcount]

        def record(site, *given, names=names, defaults=defaults, **named):
            arguments = dict(zip(names[::-1], defaults[::-1], strict=False)) | dict(zip(names, given, strict=False))
            calls.append((site._workspace.path, site._workspace._url, arguments | named))

        monkeypatch.setattr(lookups, name, record)
    lookups.run(lookups.parse(shlex.split(line)))
    moorage(shlex.split(line), standalone_mode=False)
    assert len(calls) == 2
    assert calls[0] == calls[1]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "get",
        "get a b",
        "get a --host",
        "get a --help",
        "get a --at 1",
        "get a --site-wide",
        "get a -C .",
        "-C /dev/null get a",
        "--server http://127.0.0.1:1 get a",
        "inventory a",
        "inventory --to file",
        "set a=1",
    ],
)
def test_any_other_line_is_left_to_click(line):
    assert lookups.parse(shlex.split(line)) is None


def test_a_server_in_the_environment_is_left_to_click(monkeypatch):
    monkeypatch.setenv("MOORAGE_SERVER", "http://127.0.0.1:1")
    assert lookups.parse(["get", "app"]) is None

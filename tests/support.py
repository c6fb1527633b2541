"""A site in a temporary directory, to be driven through Python or the real command."""

import json
import socket
import subprocess
import sys
import textwrap
import time
import urllib.request
from pathlib import Path

import click
import pytest

from moorage import InputError
from moorage.cli.group import moorage
from moorage.site import Site

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
RELEASED = "0f138a3"
HERE = "hosts: {here: {connection: local}}\n"


class Sandbox:
    def __init__(self, path, store=None):
        self.path, self.store, self.notices = path, store, []
        path.mkdir(exist_ok=True)

    def write(self, text, name="site.yaml"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return self

    def edit(self, old, new, name="site.yaml"):
        text = self.read(name)
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def read(self, name):
        return (self.path / name).read_text()

    def tasks(self, tasks, settings="{}", more=""):
        """One component, `app`, on this machine."""
        body = f"placement: {{hosts: [here]}}\nsettings: {settings}\n{more}\ntasks:\n{textwrap.dedent(tasks)}"
        return self.write(f"{HERE}components:\n  app:\n{textwrap.indent(body, '    ')}")

    def open(self, owner=None):
        return Site(self.path, self.store, owner=owner, notify=self.notices.append)

    def __getattr__(self, name):
        """Each of `Site`'s methods, on a site opened anew, as a new process would."""

        def call(*args, **kwargs):
            with self.open() as site:
                return getattr(site, name)(*args, **kwargs)

        return call

    def converge(self, **options):
        """Apply, which must succeed, and give what changed."""
        result = self.apply(**options)
        left = [step for step in result["steps"] if step["state"] != "changed"]
        assert left == [], left
        assert result["waiting"] == []
        return names(result)

    def faults(self, method="check", *args, **kwargs):
        with pytest.raises(InputError) as caught:
            getattr(self, method)(*args, **kwargs)
        return str(caught.value).splitlines()

    def command(self, *words):
        store = ["--store", self.store] if self.store else []
        return [sys.executable, "-m", "moorage", "-C", str(self.path), *store, *map(str, words)]

    def run(self, *words, status=0, stdin="", timeout=100):
        ran = subprocess.run(self.command(*words), input=stdin, capture_output=True, text=True, timeout=timeout)
        assert "Traceback" not in ran.stderr, ran.stderr
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in (self.path / ".moorage").rglob("*") if path.is_file())


def names(result):
    return [f"{step['component']}.{step['task']}" for step in result["steps"]]


def keys(result):
    return [(f"{change['component']}.{change['setting']}", change["host"]) for change in result["changes"]]


def parse_command(words):
    """As the command line would, without running anything. Gives the command that they name."""
    command, context = moorage, None
    while True:
        context = command.make_context("", words, context)
        if not isinstance(command, click.Group):
            return command
        _, command, words = command.resolve_command(context, [*context._protected_args, *context.args])


def released_source(folder):
    """Unpack the first release into a new folder, and give the `PYTHONPATH` that runs it."""
    folder.mkdir()
    command = ["git", "-C", EXAMPLES.parent, "archive", RELEASED]
    archive = subprocess.run(command, check=True, capture_output=True, timeout=60)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True, timeout=60)
    return str(folder / "src")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def page(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
        return response.read().decode()


def until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value

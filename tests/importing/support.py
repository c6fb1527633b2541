"""Running an import as a user does, and reading the site that it wrote."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pyrage
import pytest

from tests.support import Sandbox


class Import:
    """The other tool's files are in `folder`, and the site goes to `folder/site`."""

    def __init__(self, folder, files):
        self.folder, self.key = folder, pyrage.x25519.Identity.generate()
        self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def run(self, *words, status=0, stdin="", **variables):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        ran = subprocess.run(
            [sys.executable, "-m", "moorage", "-C", "site", "import", *map(str, words)],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "MOORAGE_IDENTITY": str(self.key)} | variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=110,
            start_new_session=True,
        )
        self.printed = ran.stdout + ran.stderr
        assert "Traceback" not in ran.stderr, ran.stderr
        assert ran.returncode == status, self.printed
        return self.printed

    def done(self, *words, **options):
        """Import, and compute every host's values from the files that were written."""
        self.run(*words, "--json", **options)
        self.result = json.loads(self.printed[self.printed.index('{"tool"') :].partition("\n")[0])
        self.site = Sandbox(self.folder / "site")
        self.values = self.render()
        return self

    def render(self, reveal=True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MOORAGE_IDENTITY", str(self.key))
            return {host: views["vars"] for host, views in self.site.render(reveal=reveal)["hosts"].items()}

    def notes(self, name):
        found = (each for each in self.result["notes"] if each["name"] == name)
        return [f"{each['file']}:{each['line']}: {each['kind']}: {each['message']}" for each in found]

    def written(self):
        return "".join(
            path.read_text()
            for path in (self.folder / "site").rglob("*")
            if path.is_file() and ".moorage" not in path.parts
        )

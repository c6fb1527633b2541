"""The Ansible collection, built and installed as its users do it."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "integrations/ansible"
PLUGINS = "ansible_collections.moorage.moorage.plugins"
MODULES = sorted(path.stem for path in (SOURCE / "plugins/modules").glob("*.py"))


class Ansible:
    def __init__(self, home):
        self.home, self.programs = home, Path(os.environ.get("MOORAGE_TEST_ANSIBLE") or Path(sys.executable).parent)
        self.run("galaxy", "collection", "build", SOURCE, "--output-path", home)
        self.run("galaxy", "collection", "install", "--offline", *home.glob("moorage-moorage-*.tar.gz"))

    def run(self, program, *words, check=True, **environment):
        settings = {
            "ANSIBLE_HOME": str(self.home),
            "ANSIBLE_COLLECTIONS_PATH": str(self.home / "collections"),
            "ANSIBLE_REMOTE_TMP": str(self.home / "remote"),
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "LC_ALL": "C.UTF-8",
        }
        done = subprocess.run(
            [self.programs / f"ansible-{program}", *map(str, words)],
            env={**os.environ, **settings, **environment},
            input="",
            capture_output=True,
            text=True,
            timeout=900,
        )
        if check and done.returncode:
            pytest.fail(f"ansible-{program} exited with {done.returncode}\n{done.stdout}{done.stderr}")
        return done

    def play(self, tasks, *words, check=True):
        (file := self.home / "play.yml").write_text(
            yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
        )
        return self.run("playbook", file, *words, check=check)

    def inventory(self, *, check=True, **options):
        (file := self.home / "openstack.yml").write_text(
            yaml.safe_dump({"plugin": "moorage.moorage.openstack", **options})
        )
        return self.run("inventory", "-i", file, "--list", check=check, ANSIBLE_INVENTORY_UNPARSED_FAILED="true")

    def load(self, module):
        with mock.patch.object(sys, "path", [str(self.home / "collections"), *sys.path]):
            return importlib.import_module(f"{PLUGINS}.modules.{module}")

    def task_class(self, module):
        loaded = self.load(module)
        return sys.modules[f"{PLUGINS}.module_utils.cloud"].task_of(loaded)

    def call(self, module, /, check_mode=False, **options):
        """A module's result, from this process: a playbook's task costs ten times as much."""
        from ansible.module_utils import basic, testing

        arguments = {**options, "_ansible_check_mode": check_mode, "_ansible_diff": True}
        printed = []
        with (
            testing.patch_module_args(arguments),
            mock.patch.object(basic, "print", printed.append, create=True),
            mock.patch.dict("ansible.module_utils.common.warnings._global_warnings", clear=True),
            pytest.raises(SystemExit),
        ):
            self.task_class(module).main(self.load(module).DOCUMENTATION)
        return json.loads(printed[-1])


@pytest.fixture(scope="session")
def ansible(tmp_path_factory):
    return Ansible(tmp_path_factory.mktemp("ansible"))

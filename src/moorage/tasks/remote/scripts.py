"""Puppet manifests and Ansible playbooks, run on the host with their input as data that is never interpolated."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
from contextlib import contextmanager
from typing import Any, Iterator

from moorage.hosts.remote.programs import run, which
from moorage.hosts.remote.system import Failure
from moorage.tasks.remote.commands import look_by_digest
from moorage.tasks.remote.declaration import SECONDS, Args, Attached, Key, Refused, TaskDriver, Watch
from moorage.tasks.remote.task_item import Finding, TaskItem

_HIERA = {
    "version": 5,
    "hierarchy": [{"name": "Moorage", "data_hash": "json_data", "datadir": ".", "path": "input.json"}],
}


def variables(data: dict[str, Any]) -> dict[str, Any]:
    """With names that Ansible and an environment accept, so that Hiera's `app::port` is `app_port`."""
    return {re.sub(r"\W+", "_", name, flags=re.ASCII): value for name, value in data.items()}


def hiera_data(data: dict[str, Any], component: str) -> Any:
    """A name without a class also serves as a parameter of the class named as the component."""
    owner = component.replace("-", "_")
    parameters = {f"{owner}::{name}".replace("-", "_"): value for name, value in data.items() if "::" not in name}
    return _uninterpolated({**parameters, **data})


def _uninterpolated(value: Any) -> Any:
    if isinstance(value, dict):
        return {_uninterpolated(key): _uninterpolated(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_uninterpolated(item) for item in value]
    return value.replace("%{", "%{literal('%')}{") if isinstance(value, str) else value


def ansible_yaml(value: Any) -> str:
    """YAML in which whatever looks like a template is tagged as being none."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"? {ansible_yaml(key)} : {ansible_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(ansible_yaml, value)) + "]"
    if isinstance(value, str):
        text = "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{ord(c):08x}" for c in value)
        return f'!unsafe "{text}"' if "{" in value else f'"{text}"'
    return f'!!float "{value!r}"' if isinstance(value, float) else json.dumps(value)


@contextmanager
def _unpacked(task_item: TaskItem, program: str, inputs: dict[str, str]) -> Iterator[str]:
    """A private directory with the inputs in it, and the task's files under `files`, for as long as it runs."""
    if not which(program):
        raise Failure(f"{program} is not installed; add a package task before this one")
    folder = task_item.private("run")
    task_item.changing()
    task_item.note(digest="")
    _clear(task_item)
    try:
        contents = {f"files/{name}": base64.b64decode(data) for name, data in task_item.args["bytes"].items()}
        for name, content in {**contents, **{name: text.encode() for name, text in inputs.items()}}.items():
            os.makedirs(os.path.dirname(path := os.path.join(folder, name)), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
        for name in task_item.args["executables"]:
            os.chmod(os.path.join(folder, "files", name), 0o755)
        yield folder
    finally:
        _clear(task_item)
    task_item.settle()


def _clear(task_item: TaskItem) -> None:
    shutil.rmtree(task_item.private("run"), ignore_errors=True)


def _run_puppet(task_item: TaskItem, finding: Finding) -> bool:
    args = task_item.args
    inputs = {"hiera.yaml": json.dumps(_HIERA), "input.json": json.dumps(hiera_data(args["input"], args["component"]))}
    with _unpacked(task_item, "puppet", inputs) as folder:
        # A colon would split the module path, so it is given from the working directory.
        words = ["puppet", "apply", "--detailed-exitcodes", "--color=false", "--no-report", "--no-show_diff"]
        words += [f"--hiera_config={folder}/hiera.yaml", "--modulepath=modules:$basemodulepath", f"./{args['main']}"]
        ran = run(words, check=False, timeout=args["timeout"], cwd=f"{folder}/files", env={"LC_ALL": "C.UTF-8"})
        if ran.status not in (0, 2):
            raise Failure(f"puppet apply failed with status {ran.status}", ran.output)
    return True


def _run_ansible(task_item: TaskItem, finding: Finding) -> bool:
    args = task_item.args
    with _unpacked(task_item, "ansible-playbook", {"input.yaml": ansible_yaml(variables(args["input"]))}) as folder:
        words = [
            "ansible-playbook",
            "--connection=local",
            "--inventory=localhost,",
            f"--extra-vars=@{folder}/input.yaml",
        ]
        env = {"LC_ALL": "C.UTF-8", "ANSIBLE_NOCOLOR": "1", "ANSIBLE_RETRY_FILES_ENABLED": "0"}
        ran = run([*words, f"./{args['main']}"], check=False, timeout=args["timeout"], cwd=f"{folder}/files", env=env)
        if ran.status:
            raise Failure(f"ansible-playbook failed with status {ran.status}", ran.output)
        if not re.search(r"^localhost +: ", ran.stdout, re.MULTILINE) and "no hosts matched" in ran.stdout:
            raise Failure("no play is for this host; write 'hosts: all' in the playbook", ran.output)
    return True


def require_mapping(args: Args) -> Args:
    if not isinstance(args["input"], dict):
        raise Refused("its input must be a mapping", "return one from the translator")
    return args


PUPPET = TaskDriver(
    keys={"timeout": Key(SECONDS, "How long it may take", default=1800.0, in_digest=False, harmless=True)},
    label=lambda args: str(args["main"]),
    verb="run",
    look=look_by_digest,
    act=_run_puppet,
    forget=_clear,
    complete=require_mapping,
    timeout=lambda args: float(args["timeout"] + 30),
    watches=(Watch("rerun_on", "run"),),
    attached=Attached("manifest", "The manifest to apply", with_files=True),
    takes_input=True,
    view_as_input=True,
    one_off=True,
)
ANSIBLE = PUPPET._replace(act=_run_ansible, attached=Attached("playbook", "The playbook to run", with_files=True))

"""The places in a task where text decides what runs, as whom, or which file is touched."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from moorage.base.values import revealed
from moorage.server.inputs import references
from moorage.tasks.model import Task
from moorage.tasks.remote.declaration import TEXT, Key, Type
from moorage.views.language.links import compile_link
from moorage.views.language.scope import Reference

_UNDECLARED = Key(TEXT, "")
"""Stands for an argument that is derived, such as the name of a playbook."""

_INTERPRETERS = re.compile(r"(a|ba|c|da|fi|k|tc|z)?sh|(python|pypy|perl|ruby|php|lua|tclsh)[\d.]*|node(js)?|pwsh")
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*[ceEmr]|--eval|-Command")
_RUNNERS = (
    "sudo su doas runuser setpriv env exec eval nice ionice nohup setsid timeout flock chroot nsenter unshare stdbuf "
    "xargs find watch ssh busybox systemd-run systemctl crontab at docker podman kubectl make awk gawk mawk sed "
    "psql mysql mariadb sqlite3 apt apt-get dpkg dnf yum rpm pip pip3 npm npx gem ansible ansible-playbook puppet"
)
_FILE_TOOLS = (
    "rm rmdir cp mv ln install mkdir touch cat tee dd truncate shred chmod chown chgrp setfacl tar unzip rsync scp "
    "curl wget git mount umount mkfs wipefs useradd usermod gpasswd chpasswd"
)
_TRUSTING = frozenset((*_RUNNERS.split(), *_FILE_TOOLS.split()))
"""Programs of which any argument may be code or a path."""
_SCRIPT = re.compile(r"(#jinja2:.*\n)?#!")
_PATH = re.compile(r"(-[\w-]+=)?(/|~/|\.\.?/)")
_CODE_VARIABLES = re.compile(r"LD_\w+|\w*PATH|\w*(OPTS?|OPTIONS|LIB|HOME|COMMAND|CMD)|(BASH_)?ENV|SHELL|PYTHON\w+|IFS")
_CODE_FILES = re.compile(
    r".*(/(cron[^/]*|systemd|init\.d|sudoers(\.d)?|profile(\.d)?|pam\.d|udev|logrotate\.d|ld\.so[^/]*|s?bin|\.ssh"
    r"|etc/(default|sysconfig|environment|apt|ssh|passwd|shadow|group))(/.*)?"
    r"|\.(sh|bash|py|pl|rb|php|lua|service|timer|socket|bashrc|profile)|/rc\.local)"
)


def sinks(task: Task, siblings: tuple[Task, ...]) -> Iterator[tuple[str, tuple[Reference, ...]]]:
    """The arguments of a task that decide what runs, each with what its links name."""
    for name, written in task.args.items():
        key = task.declaration.keys.get(name, _UNDECLARED)
        if key.harmless or (key.goes_to and not _treats_as_code(task, name, siblings)):
            continue
        if key.shape.type is Type.COMMAND:
            yield name, compile_link(_deciding_words(written)).references
        elif key.shape.type is Type.READINESS and isinstance(written, dict):
            yield name, compile_link(_deciding_words(written.get("command", []))).references
        elif key.shape.type is Type.ENVIRONMENT and isinstance(written, dict):
            yield name, compile_link(_deciding_variables(task, written)).references
        else:
            yield name, references(task, name)


def takes_code(task: Task, siblings: tuple[Task, ...]) -> bool:
    """Whether the data that a task passes on, such as a file's content or a command's input, is run."""
    return any(_treats_as_code(task, name, siblings) for name, key in task.declaration.keys.items() if key.goes_to)


def _treats_as_code(task: Task, data_key: str, siblings: tuple[Task, ...]) -> bool:
    """Whether the program or the file that receives an argument runs it."""
    receiver = task.declaration.keys[data_key].goes_to
    if receiver in task.keys_of_type(Type.COMMAND):
        return _reads_code(task.args[receiver])
    path = str(task.args[receiver])
    content = str(revealed(task.args.get(data_key, "")))
    if _SCRIPT.match(content) or _CODE_FILES.fullmatch(path) or _may_execute(task):
        return True
    name = PurePosixPath(path).name
    return any(PurePosixPath(word).name == name for each in siblings for word in _code_words(each))


def _may_execute(task: Task) -> bool:
    modes = (str(task.args[key]) for key in task.keys_of_type(Type.MODE))
    return any("{" in mode or any(digit in "1357" for digit in mode[-3:]) for mode in modes)


def _code_words(task: Task) -> list[str]:
    """The programs and scripts that a task's commands name."""
    commands = [task.args[key] for key in task.keys_of_type(Type.COMMAND) if isinstance(task.args[key], list)]
    return [str(word) for words in commands for word in words[: _code_length(words)]]


def _program(words: list[Any]) -> str:
    return PurePosixPath(str(words[0])).name if words else ""


def _reads_code(words: Any) -> bool:
    if not isinstance(words, list) or _program(words) in _TRUSTING or "{" in _program(words):
        return True
    return bool(_INTERPRETERS.fullmatch(_program(words))) and _code_length(words) > len(words)


def _code_length(words: list[Any]) -> int:
    """How many words make up the program and its script. It is more than there are if the script is read."""
    if not _INTERPRETERS.fullmatch(_program(words)):
        return 1
    texts = list(map(str, words))
    if "-s" in texts or "-" in texts:
        return len(texts) + 1
    scripts = [index for index, word in enumerate(texts) if index and not word.startswith("-")]
    options = [index for index, word in enumerate(texts) if _SCRIPT_OPTION.fullmatch(word)]
    after_options = [index for index in scripts if not options or index > options[-1]]
    return min(after_options, default=len(texts)) + 1


def _deciding_words(words: Any) -> Any:
    if not isinstance(words, list) or _program(words) in _TRUSTING or "{" in _program(words):
        return words
    length = _code_length(words)
    if _runs_its_arguments(words[:length]):
        return words
    return [*words[:length], *(word for word in words[length:] if _PATH.match(str(word)))]


def _runs_its_arguments(code: list[Any]) -> bool:
    return any(re.search(r"\beval\b|(^|[;&|(]|\bexec)\s*\"?\$\{?[0-9@*]", str(word)) for word in code)


def _deciding_variables(task: Task, variables: dict[str, Any]) -> list[Any]:
    script = " ".join(_code_words(task))

    def decides(name: str, value: Any) -> bool:
        is_run = re.search(rf"\beval\b|(^|-c|[;&|(]|\bexec)\s*\"?\$\{{?{re.escape(name)}\b", script)
        return bool(_CODE_VARIABLES.fullmatch(name) or _PATH.match(str(value)) or is_run)

    return [value for name, value in variables.items() if decides(name, value)]

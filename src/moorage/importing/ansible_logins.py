"""A host's keys, from Ansible's connection variables."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from moorage.base.errors import Faults, Position
from moorage.base.folder import Folder
from moorage.base.scalars import as_boolean
from moorage.importing.model import COMPONENT, Source, note
from moorage.loader.hosts import HostKeys, HostReader

SSH_CONFIG = "ssh_config"
_SPELLINGS = {
    "address": ("ansible_host", "ansible_ssh_host"),
    "user": ("ansible_user", "ansible_ssh_user"),
    "port": ("ansible_port", "ansible_ssh_port"),
    "connection": ("ansible_connection",),
    "python": ("ansible_python_interpreter",),
    "sudo": ("ansible_become",),
    "sudo method": ("ansible_become_method",),
    "sudo user": ("ansible_become_user",),
    "key": ("ansible_private_key_file", "ansible_ssh_private_key_file"),
    "arguments": ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"),
    "password": ("ansible_password", "ansible_ssh_pass", "ansible_ssh_password"),
}
"""By meaning, the variables that have it. Of two, the later wins."""
VARIABLES = {name: meaning for meaning, names in _SPELLINGS.items() for name in names}
_SUDO_PASSWORDS = ("ansible_become_password", "ansible_become_pass", "ansible_sudo_pass")
"""Of two, the later wins."""
_OPTIONS = {"-J": "ProxyJump", "-i": "IdentityFile"}
_USUAL_CONFIG = "Host *\n  Include ~/.ssh/config\n  Include /etc/ssh/ssh_config\n"


class _Unfit(Exception):
    """A site has no way to say this."""


def add_logins(source: Source, secret: Collection[str], mentioned: Collection[str]) -> set[str]:
    """Give each host its keys. Returns the variables that these say all about."""
    options: dict[str, list[str]] = {host: [] for host in source.hosts}
    carried = set()
    for name in filter(source.variables.__contains__, VARIABLES):
        variable, meaning = source.variables[name], VARIABLES[name]
        winners = source.winners(variable.definitions)
        problems = {winners[host].at: it.reason for host, it in variable.failures.items() if host in winners}
        for host, value in variable.values.items():
            try:
                if name in secret and meaning != "password":
                    raise _Unfit("it is secret, and a host's keys are written in clear")
                _apply(meaning, value, source.hosts[host], options[host])
            except _Unfit as unfit:
                problems[winners[host].at] = str(unfit)
        # A password that was in clear is not copied.
        if not problems or (meaning == "password" and name not in secret):
            carried.add(name)
        stays = name not in carried or name in mentioned
        given = {winners[host].at for host in variable.values if host in winners}
        for at, problem in problems.items():
            if stays and at in given:
                message = f"it is only a setting of {COMPONENT}, and is not used to log in: {problem}"
                source.notes.append(note(at, "changed", name, message))
            else:
                source.notes.append(note(at, "left out", name, f"it is not used to log in: {problem}"))
    _write_ssh_config(source, options)
    return carried | _add_sudo_passwords(source, secret, mentioned)


def _add_sudo_passwords(source: Source, secret: Collection[str], mentioned: Collection[str]) -> set[str]:
    """A host names only where its password is, so each password gets an environment variable.

    Returns the variables that were in clear, which are not copied.
    """
    names = [name for name in _SUDO_PASSWORDS if name in source.variables]
    environment: dict[str, str] = {}
    for name in names:
        variable = source.variables[name]
        winners = source.winners(variable.definitions)
        first_hosts: dict[tuple[Position, str], str] = {}
        for host in (host for host, value in variable.values.items() if value not in (None, "")):
            unused = f"SUDO_PASSWORD_{len(environment) + 1}" if environment else "SUDO_PASSWORD"
            env = environment.setdefault(str(variable.values[host]), unused)
            # A password alone makes Ansible use no sudo.
            source.hosts[host].setdefault("sudo", False)
            source.hosts[host]["sudo_password"] = {"env": env}
            first_hosts.setdefault((winners[host].at, env), host)
        for (at, env), host in first_hosts.items():
            message = f"a host's `sudo_password` now reads it from the environment: export {env}"
            if name in secret or name in mentioned:
                message += f'="$(moorage get {COMPONENT}.{variable.setting} --host {host} --reveal)"'
            source.notes.append(note(at, "changed", name, message))
    return {name for name in names if name not in secret}


def _apply(meaning: str, value: Any, keys: dict[str, Any], options: list[str]) -> None:
    text = "" if value is None else str(value)
    if meaning == "password":
        raise _Unfit("Moorage logs in with keys")
    if not text:
        return
    if meaning in ("user", "port"):
        ssh = keys.get("ssh", {}) | {meaning: int(text) if meaning == "port" and text.isdecimal() else text}
        _set(keys, "ssh", ssh)
    elif meaning == "address" or (meaning == "python" and not text.startswith("auto")):
        _set(keys, meaning, text)
    elif meaning == "sudo" and as_boolean(text):
        keys["sudo"] = True
    elif meaning == "connection":
        _connect(text.rpartition(".")[2], keys)
    elif meaning.startswith("sudo ") and text.rpartition(".")[2] not in ("sudo", "root"):
        raise _Unfit("a host's `sudo` becomes root, and a task's `user` another")
    elif meaning == "key":
        options.insert(0, _option("IdentityFile", text))
    elif meaning == "arguments":
        options += _ssh_options(text)


def _connect(kind: str, keys: dict[str, Any]) -> None:
    if kind == "local":
        keys["connection"] = "local"
    elif kind not in ("ssh", "smart", "paramiko", "paramiko_ssh"):
        raise _Unfit(f"Moorage reaches a host by ssh, and not by {kind}")


def _set(keys: dict[str, Any], key: str, value: Any) -> None:
    faults = Faults()
    HostReader(None, Folder(Path(), faults)).read("h", HostKeys({key: value}, "a host", Position(""), faults))
    if faults:
        raise _Unfit(faults.errors[0].message)
    keys[key] = value


def _ssh_options(arguments: str) -> list[str]:
    try:
        words = iter(shlex.split(arguments))
    except ValueError:
        raise _Unfit("its quotes are not closed") from None
    found = []
    for word in words:
        flag = word[:2]
        if flag in ("-C", "-A"):
            found.append("Compression yes" if flag == "-C" else "ForwardAgent yes")
        elif flag in _OPTIONS:
            found.append(_option(_OPTIONS[flag], word[2:] or next(words, "")))
        elif flag == "-o" and (pair := re.fullmatch(r"(\w+)[= ]+(.+)", word[2:] or next(words, ""))):
            found.append(_option(pair[1], pair[2]))
        else:
            raise _Unfit(f"ssh's {flag} is not rewritten: put it in ~/.ssh/config")
    return found


def _option(name: str, value: str) -> str:
    if not value.isprintable() or not value:
        raise _Unfit(f"this is no value for ssh's {name}")
    if name.lower() != "identityfile":
        return f"{name} {value}"
    # Ansible's relative paths start where it is run.
    return f'{name} "{value if value.startswith(("~", "%")) else os.path.abspath(value)}"'


def _write_ssh_config(source: Source, options: dict[str, list[str]]) -> None:
    """Hosts with the same options share a file. Two hosts may have one address, so no `Host` line tells them apart."""
    files: dict[tuple[str, ...], str] = {}
    for host, lines in options.items():
        keys = source.hosts[host]
        if lines and "connection" not in keys:
            name = files.setdefault(tuple(lines), f"{SSH_CONFIG}_{len(files) + 1}" if files else SSH_CONFIG)
            keys["ssh"] = keys.get("ssh", {}) | {"config": name}
            source.files[name] = source.files.get(name, "") + _block(keys.get("address", host), lines)
    for name in files.values():
        source.files[name] += _USUAL_CONFIG


def _block(address: str, lines: list[str]) -> str:
    """The options are for this address alone, since ssh reads the same file to reach a jump host."""
    return f"Host {address}\n" + "".join(f"  {line}\n" for line in lines)

"""The commands of `ceph orch` that only some releases have. The module serves those that this one lacks."""

from __future__ import annotations

from typing import Any, NamedTuple

from mgr_module import HandleCommandResult
from orchestrator import OrchestratorError, raise_if_exception

from .errors import number_of
from .releases import MISSING_COMMANDS
from .specs import Json


class _Command(NamedTuple):
    help: str
    operation: str
    subject: str
    """The operation's name for the one word that the command takes."""
    fixed: Json


_ROTATE = {"action": "rotate-key"}
_COMMANDS = {
    "orch daemon rotate-key": _Command("Give a daemon a new key", "daemon_action", "daemon_name", _ROTATE),
    "orch rotate-key": _Command("Give a service's daemons new keys", "service_action", "service_name", _ROTATE),
    "orch set-unmanaged": _Command(
        "Add and remove none of a service's daemons", "set_unmanaged", "service_name", {"value": True}
    ),
    "orch set-managed": _Command(
        "Have a service follow its placement again", "set_unmanaged", "service_name", {"value": False}
    ),
    "orch host drain stop": _Command("Stop draining a host", "stop_drain_host", "hostname", {}),
}


def declared() -> list[Json]:
    return [
        {"cmd": f"{prefix} name={command.subject},type=CephString", "desc": command.help, "perm": "w"}
        for prefix, command in _COMMANDS.items()
        if prefix in MISSING_COMMANDS
    ]


def run(module: Any, words: Json) -> HandleCommandResult:
    command = _COMMANDS[words["prefix"]]
    result = getattr(module, command.operation)(**command.fixed, **{command.subject: words[command.subject]})
    try:
        raise_if_exception(result)
    except OrchestratorError as error:
        return HandleCommandResult(-number_of(error), stderr=str(error))
    return HandleCommandResult(stdout=result.result_str())

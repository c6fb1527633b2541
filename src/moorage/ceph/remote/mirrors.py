"""Running the program that reads and changes mirroring."""

from __future__ import annotations

import json
from typing import Any

from moorage.ceph.remote.session import PYTHON, bracketed
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

LOOKING_TIME = 120
CHANGING_TIME = 900
# The program's text is the first line of its input, which keeps it out of the list of processes.
_LOADER = """
import json, sys, types
defined = {}
for name, text in json.loads(sys.stdin.readline()).items():
    sys.modules[name] = module = types.ModuleType(name)
    exec(compile(text, name, "exec"), vars(module))
    defined.update(vars(module))
defined["main"](defined)
"""


def look(
    context: Context, access: dict[str, Any], program: dict[str, str], arguments: dict[str, Any]
) -> dict[str, Any]:
    """The state of mirroring, or the `trouble` that keeps it from being seen."""
    answer = _answer(access, program, "look", arguments, LOOKING_TIME)
    return dict(answer.get("value", answer))


def change(
    context: Context, access: dict[str, Any], program: dict[str, str], action: str, arguments: dict[str, Any], at: str
) -> bool:
    """Call one of the program's functions. `at` is the declaration that a failure names."""
    if trouble := _answer(access, program, action, arguments, CHANGING_TIME).get("trouble"):
        raise Failure(f"{at}: {trouble}" if at else trouble)
    return True


def _answer(
    access: dict[str, Any], program: dict[str, str], action: str, arguments: dict[str, Any], timeout: float
) -> Any:
    login = dict(access, mon_host=",".join(map(bracketed, access["addresses"])))
    request = {"access": login, "action": action, "arguments": arguments}
    text = f"{json.dumps(program)}\n{json.dumps(request)}"
    return json.loads(run([PYTHON, "-I", "-c", _LOADER], stdin=text, timeout=timeout, cwd="/", secret=True).stdout)

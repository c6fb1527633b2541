"""The shapes of step that the planners share."""

from typing import Any

from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import Call
from moorage.machines.model import COMPONENT


def step(host: str, name: str, action: str, summary: str, call: Call | None = None, **more: Any) -> Step:
    return Step(component=COMPONENT, host=host, name=name, action=action, summary=summary, call=call, **more)


def server_target(name: str, identifier: str) -> Target:
    return Target(name, f"server {identifier}", data=True)

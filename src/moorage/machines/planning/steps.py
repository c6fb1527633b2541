"""The shapes of step that the planners share."""

from typing import TypedDict, Unpack

from msgspec.structs import replace

from moorage.engine.protocol import Last, Step, Target
from moorage.engine.reasons import obstacle, wait_for
from moorage.hosts.calls import Call
from moorage.machines.model import COMPONENT


class Details(TypedDict, total=False):
    """A step's optional fields. An empty `waits` or `blocked` means that it is not held up."""

    waits: str
    blocked: str
    destroys: Target | None
    disrupts: bool
    lane: str
    timing: Last | None
    fingerprint: str


def step(host: str, name: str, action: str, summary: str, call: Call | None = None, **more: Unpack[Details]) -> Step:
    return Step(
        component=COMPONENT,
        host=host,
        name=name,
        action=action,
        summary=summary,
        fingerprint=more.get("fingerprint", ""),
        call=call,
        waits=wait_for(more.get("waits", "")),
        blocked=obstacle(more.get("blocked", "")),
        destroys=more.get("destroys"),
        disrupts=more.get("disrupts", False),
        lane=more.get("lane", ""),
        timing=more.get("timing"),
    )


def cloud_step(
    cloud: str, name: str, action: str, summary: str, call: Call | None = None, **more: Unpack[Details]
) -> Step:
    return replace(step("", name, action, summary, call, **more), cloud=cloud)


def server_target(name: str, identifier: str) -> Target:
    return Target(name, f"server {identifier}", data=True)

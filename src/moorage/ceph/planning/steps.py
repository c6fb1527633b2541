"""The shapes of step that the planners share."""

from typing import Any

from moorage.base.errors import Position
from moorage.ceph.model import COMPONENT
from moorage.ceph.scene import Scene
from moorage.ceph.state import Unit
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import Call

QUORUM = "a quorum of monitors"
PREPARING = "host"
"""The lane of a host's packages, files and monitor. Every other step has a lane of its own."""


def step(host: str, name: str, action: str, summary: str, call: Call | None = None, **more: Any) -> Step:
    more.setdefault("lane", name)
    return Step(component=COMPONENT, host=host, name=name, action=action, summary=summary, call=call, **more)


def start_step(host: str, name: str, unit: Unit, start: Call, **more: Any) -> Step:
    if unit.running:
        return step(host, name, "update", "have it start at boot", start, **more)
    return step(host, name, "start", "it has crashed" if unit.crashed else "it is not running", start, **more)


def cluster_step(scene: Scene, name: str, action: str, summary: str, call: Call | None = None, **more: Any) -> Step:
    """Before there is a cluster, such a step is only foreseen."""
    if not scene.cluster:
        more["waits"] = QUORUM
    return step(scene.via or min(scene.wanted.mons), name, action, summary, call, **more)


def sending(scene: Scene, commands: list[dict[str, Any]], at: Position | None = None) -> Call | None:
    return scene.admitted("cluster:send", commands=commands, at=str(at or ""))


def omission(scene: Scene, name: str) -> Target | None:
    """Without the `ceph:` key, a file may merely have been left out, so nothing that it declared goes unasked."""
    return Target(COMPONENT, f"ceph {scene.fsid} {name}") if scene.wanted.implied else None

"""Clients' keys and capabilities."""

import hashlib
from collections.abc import Iterator

from moorage.ceph.model import Client
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.scene import Scene
from moorage.ceph.state import ClientState
from moorage.ceph.templates import key_setting
from moorage.engine.protocol import Step


def owned(scene: Scene) -> list[str]:
    if not scene.cluster:
        return scene.record.clients
    kept = (name for name in scene.record.clients if name in scene.cluster.clients)
    return sorted({*kept, *(name for name in scene.wanted.cluster.clients if not _foreign(scene, name))})


def _has_our_key(scene: Scene, name: str, found: ClientState) -> bool:
    return found.digest == hashlib.sha256(str(scene.wanted.known(key_setting(name))).encode()).hexdigest()


def _foreign(scene: Scene, name: str) -> bool:
    found = scene.cluster.clients.get(name) if scene.cluster else None
    return found is not None and name not in scene.record.clients and not _has_our_key(scene, name, found)


def plan(scene: Scene) -> Iterator[Step]:
    present, declared = scene.cluster.clients if scene.cluster else {}, scene.wanted.cluster.clients
    for name, client in declared.items():
        found = present.get(name)
        if not found or found.caps != client.caps or not _has_our_key(scene, name, found):
            yield _set(scene, name, client, found)
    for name in scene.record.clients:
        if name in present and name not in declared:
            remove, entity = commands_call(scene, [{"prefix": "auth rm", "entity": f"client.{name}"}]), f"client.{name}"
            yield cluster_step(
                scene, entity, "remove", "its key stops working", remove, destroys=omission(scene, entity)
            )


def _set(scene: Scene, name: str, client: Client, found: ClientState | None) -> Step:
    entity, key = f"client.{name}", scene.wanted.known(key_setting(name))
    summary = "; ".join(f"{service}: {caps}" for service, caps in client.caps.items())
    if _foreign(scene, name):
        cure = f"choose another name, or remove it with `ceph auth rm {entity}`"
        return cluster_step(scene, entity, "create", summary, blocked=f"it exists with a key of its own; {cure}")
    if key is None:
        return cluster_step(scene, entity, "create", summary, waits="its key")
    change = scene.cluster_call("cluster:set_client", entity=entity, key=key, caps=client.caps, at=str(client.at))
    return cluster_step(scene, entity, "update" if found else "create", summary, change)

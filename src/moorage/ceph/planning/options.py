"""Options in the monitors' configuration database."""

from collections.abc import Iterator
from typing import Any

from moorage.base.values import MASK, Secret
from moorage.ceph.conf import sounds_secret
from moorage.ceph.model import Option, Spec
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote.cluster import TRUTHS, restoring
from moorage.ceph.scene import Scene
from moorage.ceph.templates import option_setting
from moorage.engine.protocol import Step

_OF_THE_STORE = ("bluestore_", "bluefs_", "bdev_", "filestore_")


def owned(scene: Scene) -> list[str]:
    kept = (key for key in scene.record.options if not scene.cluster or key in scene.cluster.options)
    return sorted({*kept, *(scene.options if scene.cluster else ())})


def secret(scene: Scene) -> list[str]:
    """For the ledger. An option stays so until the cluster has its plain value."""
    stored, keys = scene.cluster.options if scene.cluster else {}, set(owned(scene))
    plain = {key for key, it in scene.options.items() if scene.wanted.text_of(it) in stored.get(key, ())}
    now = {key for key, option in scene.options.items() if _is_secret(scene, option)}
    return sorted((set(scene.record.secret_options) - plain | now) & keys)


def _is_secret(scene: Scene, option: Option) -> bool:
    return type(scene.wanted.view.get(option_setting(option))) is Secret


def plan(scene: Scene) -> Iterator[Step]:
    stored = scene.cluster.options if scene.cluster else {}
    for guard, before in scene.cluster.lifted.items() if scene.cluster else ():
        restore = commands_call(scene, restoring(guard, before))
        yield cluster_step(scene, f"guard {guard}", "restore", "a run that was cut off left it lifted", restore)
    texts = ((key, option, scene.wanted.text_of(option)) for key, option in scene.options.items())
    changes = {key: _set(scene, key, it, text) for key, it, text in texts if text not in stored.get(key, ())}
    yield from changes.values()
    # A new option may be a misspelling of the one that goes, which only Ceph can tell.
    first = next((change.name for change in changes.values() if change.action == "set" and not change.waits), "")
    moving = {key.split()[1]: change.name for key, change in changes.items()}
    unseen = _unseen_osds(scene)
    for key in scene.record.options:
        section, name = key.split()
        if key in stored and key not in scene.options and section not in unseen:
            remove = commands_call(scene, [{"prefix": "config rm", "who": section, "name": name}])
            gate: dict[str, Any] = {"waits": first or moving.get(name, ""), "destroys": omission(scene, key)}
            yield cluster_step(scene, f"option {key}", "remove", f"it was {_old_value(scene, key)}", remove, **gate)


def _unseen_osds(scene: Scene) -> set[str]:
    """Only an OSD's host can tell which spec made it, and so which options it is to keep."""
    mapped = scene.cluster.osds.values() if scene.cluster else ()
    return {f"osd.{osd.id}" for osd in mapped if osd.host in scene.record.hosts and osd.host not in scene.fit}


def _old_value(scene: Scene, key: str) -> str:
    assert scene.cluster
    hidden = key in scene.record.secret_options or sounds_secret(key.split()[1])
    return MASK if hidden else scene.cluster.options[key][-1]


def _set(scene: Scene, key: str, option: Option, text: str | None) -> Step:
    exists = bool(scene.cluster and key in scene.cluster.options)
    name, action = f"option {key}", "update" if exists else "set"
    if text is None:
        return cluster_step(scene, name, action, "", waits=_awaited_value(scene, option))
    summary = MASK if _is_secret(scene, option) else f"{_old_value(scene, key)} → {text}" if exists else text
    arguments = {"section": key.split()[0], "name": option.name, "value": text, "at": str(option.at)}
    change = scene.cluster_call(remote_cluster.set_option)(**arguments)
    # Only a manager can tell the monitors which options its modules have.
    early = option.name.startswith("mgr/") and not (scene.cluster and scene.cluster.active_mgr)
    return cluster_step(scene, name, action, summary, change, waits="a manager" if early else "")


def _awaited_value(scene: Scene, option: Option) -> str:
    return f"its value, {scene.wanted.view.get(option_setting(option), 'which the next apply gives')}"


def for_formatting(scene: Scene, spec: Spec) -> dict[str, str] | None:
    """By name, the options of an OSD spec that count when a disk is formatted. None if the spec has no options."""
    if not (options := scene.wanted.options_of_spec(spec.name)):
        return None
    texts = {it.name: scene.wanted.text_of(it) or "" for it in options if it.name.startswith(_OF_THE_STORE)}
    return {name: TRUTHS.get(text.lower(), text) for name, text in texts.items()}


def pending(scene: Scene, spec: Spec) -> str:
    """What a new OSD of this spec waits for."""
    unknown = (it for it in scene.wanted.options_of_spec(spec.name) if scene.wanted.text_of(it) is None)
    return next((f"the value of {option.name}" for option in unknown), "")

"""Options in the monitors' configuration database."""

from collections.abc import Iterator

from moorage.base.values import MASK, Secret
from moorage.ceph.model import Option
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.remote.cluster import restoring
from moorage.ceph.scene import Scene
from moorage.ceph.templates import option_setting
from moorage.engine.protocol import Step


def owned(scene: Scene) -> list[str]:
    kept = (key for key in scene.record.options if not scene.cluster or key in scene.cluster.options)
    return sorted({*kept, *(option.key for option in scene.wanted.options if scene.cluster)})


def plan(scene: Scene) -> Iterator[Step]:
    stored = scene.cluster.options if scene.cluster else {}
    for guard, before in scene.cluster.lifted.items() if scene.cluster else ():
        restore = commands_call(scene, restoring(guard, before))
        yield cluster_step(scene, f"guard {guard}", "restore", "a run that was cut off left it lifted", restore)
    texts = ((option, scene.wanted.text_of(option)) for option in scene.wanted.options)
    changes = [_set(scene, it, text, stored.get(it.key)) for it, text in texts if text not in stored.get(it.key, ())]
    yield from changes
    # A new option may be a misspelling of the one that goes, which only Ceph can tell.
    first = next((change.name for change in changes if change.action == "set" and not change.waits), "")
    declared = {option.key for option in scene.wanted.options}
    for key in scene.record.options:
        if key in stored and key not in declared:
            section, name = key.split()
            remove = commands_call(scene, [{"prefix": "config rm", "who": section, "name": name}])
            yield cluster_step(scene, f"option {key}", "remove", "", remove, waits=first, destroys=omission(scene, key))


def _set(scene: Scene, option: Option, text: str | None, before: list[str] | None) -> Step:
    name, action = f"option {option.key}", "update" if before else "set"
    value = scene.wanted.view.get(option_setting(option))
    if text is None:
        return cluster_step(scene, name, action, "", waits=f"its value, {value}")
    # The old value is not shown, as it may have been a secret.
    summary = MASK if type(value) is Secret else text
    arguments = {"section": option.section, "name": option.name, "value": text, "at": str(option.at)}
    change = scene.cluster_call("cluster:set_option", **arguments)
    # Only a manager can tell the monitors which options its modules have.
    early = option.name.startswith("mgr/") and not (scene.cluster and scene.cluster.active_mgr)
    return cluster_step(scene, name, action, summary, change, waits="a manager" if early else "")

"""Options in the monitors' configuration database."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.base.values import MASK, Secret
from moorage.ceph.conf import sounds_secret
from moorage.ceph.model import Option, Spec
from moorage.ceph.option_changes import expected, for_monitors
from moorage.ceph.planning.modules import awaited_by_option
from moorage.ceph.planning.steps import cluster_step, commands_call, omission
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote.cluster import TRUTHS, restoring
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.templates import option_setting
from moorage.engine.protocol import Step

_OF_THE_STORE = ("bluestore_", "bluefs_", "bdev_", "filestore_")


def owned(snapshot: CephSnapshot) -> list[str]:
    kept = (key for key in snapshot.record.options if not snapshot.cluster or key in snapshot.cluster.options)
    return sorted({*kept, *(snapshot.options if snapshot.cluster else ())})


def secret(snapshot: CephSnapshot) -> list[str]:
    """The options whose values are secret, for the ledger. One stays secret until the cluster has a plain value."""
    stored = snapshot.cluster.options if snapshot.cluster else {}
    keys = set(owned(snapshot))
    plain = {key for key, it in snapshot.options.items() if snapshot.wanted.text_of(it) in stored.get(key, ())}
    now = {key for key, option in snapshot.options.items() if _is_secret(snapshot, option)}
    return sorted((set(snapshot.record.secret_options) - plain | now) & keys)


def _is_secret(snapshot: CephSnapshot, option: Option) -> bool:
    return type(snapshot.wanted.view.get(option_setting(option))) is Secret


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    stored = snapshot.cluster.options if snapshot.cluster else {}
    lifted = snapshot.cluster.lifted if snapshot.cluster else {}
    for guard, before in lifted.items():
        restore = commands_call(snapshot, restoring(guard, before))
        yield cluster_step(snapshot, f"guard {guard}", "restore", "as a run that was cut off left it lifted", restore)
    texts = ((key, option, snapshot.wanted.text_of(option)) for key, option in snapshot.options.items())
    changes = {key: _set(snapshot, key, it, text) for key, it, text in texts if text not in stored.get(key, ())}
    yield from changes.values()
    # A new option may be a misspelling of the one that goes, which only Ceph can tell.
    first = next((change.name for change in changes.values() if change.action == "set" and not change.waits), "")
    moving = {key.split()[1]: change.name for key, change in changes.items()}
    for key, text in expected(snapshot).items():
        section, name = key.split()
        if key in stored and text is None:
            remove = commands_call(snapshot, [{"prefix": "config rm", "who": section, "name": name}])
            summary = f"it was {_old_value(snapshot, key)}{_restart_note(snapshot, key)}"
            waits = first or moving.get(name, "")
            target = omission(snapshot, key)
            yield cluster_step(snapshot, f"option {key}", "remove", summary, remove, waits=waits, destroys=target)


def _restart_note(snapshot: CephSnapshot, key: str) -> str:
    if not snapshot.cluster or key not in snapshot.cluster.read_at_start or key in for_monitors(snapshot):
        return ""
    return ", which needs a restart"


def _old_value(snapshot: CephSnapshot, key: str) -> str:
    assert snapshot.cluster
    hidden = key in snapshot.record.secret_options or sounds_secret(key.split()[1])
    return MASK if hidden else snapshot.cluster.options[key][-1]


def _set(snapshot: CephSnapshot, key: str, option: Option, text: str | None) -> Step:
    exists = bool(snapshot.cluster and key in snapshot.cluster.options)
    name = f"option {key}"
    action = "update" if exists else "set"
    if text is None:
        return cluster_step(snapshot, name, action, "", waits=_awaited_value(snapshot, option))
    if _is_secret(snapshot, option):
        summary = MASK
    elif exists:
        summary = f"{_old_value(snapshot, key)} → {text}"
    else:
        summary = text
    summary += _restart_note(snapshot, key)
    change = snapshot.cluster_call(remote_cluster.set_option)(
        section=key.split()[0], name=option.name, value=text, at=str(option.at)
    )
    # Only a manager can tell the monitors which options its modules have.
    early = option.name.startswith("mgr/") and not (snapshot.cluster and snapshot.cluster.active_mgr)
    waits = "a manager" if early else awaited_by_option(snapshot, option.name)
    return cluster_step(snapshot, name, action, summary, change, waits=waits)


def _awaited_value(snapshot: CephSnapshot, option: Option) -> str:
    return f"its value, {snapshot.wanted.view.get(option_setting(option), 'which the next apply gives')}"


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    for option in (snapshot.options[key] for key in for_monitors(snapshot) if key in snapshot.options):
        cure = "put it in /etc/ceph/ceph.conf with a task, and run `moorage orch restart mon`"
        yield f"{option.at}: monitors read {option.name} as they start, before they open their database; {cure}"
    if hosts := sorted({target.host for target in snapshot.memory_targets if target.short}):
        cure = "add memory, run fewer daemons there, or raise autotune_memory_target_ratio"
        yield f"{listing(hosts)} has too little memory for its daemons, so its OSDs get Ceph's lowest target; {cure}"


def for_formatting(snapshot: CephSnapshot, spec: Spec) -> dict[str, str] | None:
    """By name, the options of an OSD spec that count when a disk is formatted. None if the spec has no options."""
    if not (options := snapshot.wanted.options_of_spec(spec.name)):
        return None
    # They become a program's arguments, which every user of the host can read.
    public = (option for option in options if not _is_secret(snapshot, option))
    texts = {it.name: snapshot.wanted.text_of(it) or "" for it in public if it.name.startswith(_OF_THE_STORE)}
    return {name: TRUTHS.get(text.lower(), text) for name, text in texts.items()}


def pending(snapshot: CephSnapshot, spec: Spec) -> str:
    """What a new OSD of this spec waits for."""
    unknown = (it for it in snapshot.wanted.options_of_spec(spec.name) if snapshot.wanted.text_of(it) is None)
    return next((f"the value of {option.name}" for option in unknown), "")

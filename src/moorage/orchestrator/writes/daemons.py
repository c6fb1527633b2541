"""Starting, stopping and restarting daemons, and pausing all work."""

from moorage.base.errors import refusal, suggest
from moorage.ceph.orders import WHOLE, Maintenance, Pause, Restart, Rotation, Stop
from moorage.ceph.remote.auth import MONITORS
from moorage.ceph.rotations import entity_of
from moorage.ceph.services import DAEMON_TYPES, LIBRARY_SERVICES, SINGLETONS
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.orchestrator.conditions.daemons import DaemonRunning, DaemonStopped, KeyRotated, Paused, Resumed
from moorage.orchestrator.conditions.services import daemons_of
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation, together

ACTIONS = ("start", "stop", "restart", "reload", "redeploy", "reconfig", "rotate-key")


def act(draft: Draft, action: str, kind: str, service: str | None, identifier: str | None, force: bool) -> Operation:
    if action not in ACTIONS:
        raise refusal(f"there is no action '{action}'", suggest(str(action), ACTIONS))
    if any(kind in (service.type, *service.daemons) for service in LIBRARY_SERVICES.values()):
        cure = "use systemctl on its host; `moorage apply` starts one that is stopped"
        raise refusal(f"{kind} is no daemon of Ceph's, and the orchestrator cannot {action} it", cure)
    if kind not in DAEMON_TYPES:
        raise refusal(f"there is no kind of daemon '{kind}'", suggest(str(kind), DAEMON_TYPES))
    if (service is None) == (identifier is None) and (service is not None or kind not in SINGLETONS):
        raise refusal("an action is on a whole service or on one daemon", "give either service_name or service_id")
    snapshot = draft.snapshot()
    if identifier is not None:
        name = _daemon_named(snapshot, kind, identifier)
        if not (host := snapshot.host_of(name)):
            known = [daemon for each, state in snapshot.hosts.items() for daemon in state.units(each)]
            raise refusal(f"no host that answers has a daemon '{name}'", suggest(name, known))
        daemons = {name: host}
    else:
        name = kind if service in (None, kind) else f"{kind}.{service}"
        if not (daemons := daemons_of(snapshot, name)):
            raise refusal(f"no host that answers has a daemon of '{name}'", suggest(name, draft.members))
    operations = [_on_one(draft, action, daemon, host, force) for daemon, host in daemons.items()]
    return together(sorted(daemons), operations, f"{action} {name}")


def _daemon_named(snapshot: CephSnapshot, kind: str, identifier: str) -> str:
    """The daemon's full name. A host's name stands for its only daemon of a stateless type."""
    name = f"{kind}.{identifier}"
    host = snapshot.hosts.get(identifier)
    there = [daemon for daemon in host.services if type_of(daemon) == kind] if host else []
    return there[0] if len(there) == 1 and not snapshot.host_of(name) else name


def _on_one(draft: Draft, action: str, name: str, host: str, force: bool) -> Operation:
    if action != "stop" and draft.has(Maintenance, host):
        raise refusal(f"{host} is in maintenance", f"end that with `moorage orch host maintenance exit {host}`")
    if action == "rotate-key":
        return _rotate_key(draft, name, host)
    # One that was stopped only needs starting.
    restart = action not in ("start", "stop") and not draft.has(Stop, name)
    draft.withdraw(Stop, name)
    if action == "stop":
        draft.withdraw(Restart, name)
    if action == "stop" or restart:
        draft.order(Restart(name, host, force) if restart else Stop(name, host, force))
    return Operation(name, [DaemonStopped(name, host) if action == "stop" else DaemonRunning(name, host, action)])


def _rotate_key(draft: Draft, name: str, host: str) -> Operation:
    """Order a new key for a daemon. Those that share its key, as monitors do, get the new one too."""
    entity = entity_of(draft.snapshot(), name)
    if entity == MONITORS and not draft.cluster().ciphers:
        raise refusal("this version of Ceph cannot change the key of its monitors", "upgrade the cluster first")
    if not draft.has(Rotation, entity):
        draft.order(Rotation(entity))
    return Operation(name, [KeyRotated(name, host, entity)])


def pause(draft: Draft) -> Operation:
    draft.snapshot()
    draft.order(Pause(WHOLE))
    return Operation("paused", [Paused()])


def resume(draft: Draft) -> Operation:
    """End a pause. The operation ends once every request has been carried out."""
    draft.withdraw(Pause, WHOLE)
    return Operation("resumed", [Resumed()])

"""Who may log in to a running server.

A new user is made, and is logged in as, before the ledger names it. Only then may the old one lose its keys.
"""

import hashlib
from collections.abc import Iterator

from msgspec.structs import replace

from moorage.engine.protocol import Probe, Step, Target
from moorage.hosts.calls import controller_call, host_call
from moorage.machines import observing
from moorage.machines.planning.steps import step
from moorage.machines.remote import logins as remote_logins
from moorage.machines.remote.key_lines import key_of
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import BootState, Login, Machine


def probes(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Iterator[Probe]:
    user = snapshot.user(name)
    if snapshot.is_reachable(name):
        yield Probe(_look_key(name), name, host_call(remote_logins.look)(user=user), "looking at who may log in")
    if user != machine.host.ssh.user and _is_worth_trying(snapshot, name, machine):
        ssh_probe = controller_call(observing.ssh_probe)(name=name, host=machine.host.logged_in_as(user))
        yield Probe(_trial_key(name), name, ssh_probe, f"logging in as {user}", volatile=not machine.ready)


def _is_worth_trying(snapshot: MachinesSnapshot, name: str, machine: Machine) -> bool:
    """Whether to try the declared user, as the ledger's may be wrong after a restore.

    Sshd penalises failed logins, so it is tried only when there is a reason to.
    """
    if not machine.ready:
        return bool((ssh_probe := snapshot.ssh_probe(name)) and ssh_probe.silence)
    if login := _logins(snapshot, name).get(snapshot.user(name)):
        key = _site_key(snapshot, machine)
        # The user of the user data has its sudo from cloud-init.
        return key in login.keys and (login.sudo or key in map(key_of, login.ours))
    return _look_key(name) in snapshot.observation.errors


def _site_key(snapshot: MachinesSnapshot, machine: Machine) -> str:
    return key_of(snapshot.accounts[machine.cloud].public_key)


def followed(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Machine:
    if (trial := snapshot.seen(_trial_key(name), BootState)) and not trial.silence:
        machine = replace(machine, host=machine.host.logged_in_as(snapshot.user(name)))
    if login := _logins(snapshot, name).get(snapshot.user(name)):
        if machine.host.ssh.own_identity and snapshot.seed and _site_key(snapshot, machine) in login.keys:
            machine = replace(machine, host=replace(machine.host, ssh=replace(machine.host.ssh, own_identity=False)))
        others = set(login.keys) - set(map(key_of, login.ours))
        lines = {key_of(line): line for line in (*machine.found_keys, *snapshot.declared[name].authorized_keys)}
        machine = replace(machine, found_keys=tuple(line for key, line in sorted(lines.items()) if key in others))
    return machine


def steps(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Iterator[Step]:
    logins = _logins(snapshot, name)
    user = snapshot.user(name)
    if user in logins:
        yield from _admitting(snapshot, name, machine, logins[user])
        yield from _revoking(snapshot, name, machine, logins)
        yield from _retiring(snapshot, name, machine, logins)


def warnings(snapshot: MachinesSnapshot, name: str, machine: Machine) -> Iterator[str]:
    declared = set(map(key_of, snapshot.declared[name].authorized_keys))
    if lines := [line for line in machine.found_keys if key_of(line) not in declared]:
        yield f"{name} still admits {_named(lines)}, which Moorage did not put there; remove it on the server"


def _admitting(snapshot: MachinesSnapshot, name: str, machine: Machine, login: Login) -> Iterator[Step]:
    user = snapshot.user(name)
    before = machine.host.ssh.user
    missing = _missing(snapshot, name, machine, login)
    admit = host_call(remote_logins.admit)(user=user, lines=missing, make=user != before)
    if user == before:
        if missing:
            yield step(name, "keys", "add", f"{_named(missing)}, for {user}", admit, lane="logins")
        return
    action = "update" if login.exists else "create"
    summary = f"{before} -> {user}, with sudo and the group's keys"
    if not (trial := snapshot.seen(_trial_key(name), BootState)) or not login.sudo:
        yield step(name, "user", action, summary, admit, lane="logins")
    elif trial.silence:
        cause = (
            f"{user} cannot log in ({trial.silence}), so {before} is still used; correct that, or change ssh.user back"
        )
        yield step(name, "user", action, summary, blocked=cause, lane="logins")


def _revoking(snapshot: MachinesSnapshot, name: str, machine: Machine, logins: dict[str, Login]) -> Iterator[Step]:
    wanted = _wanted(snapshot, name, machine)
    given = {key_of(line): line for login in logins.values() for line in _given(login)}
    if keys := sorted(given.keys() - wanted.keys()):
        digest = hashlib.sha256(" ".join(keys).encode()).hexdigest()[:16]
        target = Target(f"keys/{snapshot.declared[name].name}", f"keys {digest} on server {machine.id}")
        summary = _named([given[key] for key in keys])
        revoke = host_call(remote_logins.revoke)(keys=keys)
        yield step(name, "old keys", "remove", summary, revoke, destroys=target, lane="old keys")


def _retiring(snapshot: MachinesSnapshot, name: str, machine: Machine, logins: dict[str, Login]) -> Iterator[Step]:
    user = snapshot.user(name)
    waits = "" if user == machine.host.ssh.user else f"a login as {user}"
    for old, login in logins.items():
        if old != user and (_given(login) or (login.sudo and old != "root")):
            target = Target(f"user/{snapshot.declared[name].name}", f"user {old} on server {machine.id}")
            retire = host_call(remote_logins.retire)(user=old, successor=user)
            summary = "the keys that it was given; the account and its files stay"
            yield step(name, f"user {old}", "remove", summary, retire, destroys=target, waits=waits, lane=f"user {old}")


def _wanted(snapshot: MachinesSnapshot, name: str, machine: Machine) -> dict[str, str]:
    """The lines that authorized_keys should have, by key."""
    lines = (f"{snapshot.accounts[machine.cloud].public_key} moorage", *snapshot.declared[name].authorized_keys)
    return {key_of(line): line for line in lines}


def _missing(snapshot: MachinesSnapshot, name: str, machine: Machine, login: Login) -> list[str]:
    return [line for key, line in _wanted(snapshot, name, machine).items() if key not in login.keys]


def _given(login: Login) -> list[str]:
    return [line for line in login.ours if key_of(line) in login.keys]


def _named(lines: list[str]) -> str:
    """The keys, each named by the end of its text and its comment, since two keys may have the same comment."""
    names = (" ".join([f"…{key_of(line).rstrip('=')[-8:]}", *line.split()[2:]]) for line in lines)
    return ", ".join(names)


def _logins(snapshot: MachinesSnapshot, name: str) -> dict[str, Login]:
    return snapshot.seen(_look_key(name), dict[str, Login]) or {}


def _look_key(name: str) -> str:
    return f"logins of {name}"


def _trial_key(name: str) -> str:
    return f"new user of {name}"

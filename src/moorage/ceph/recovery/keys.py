"""Getting into the cluster with the keys on its hosts, and the generated values that it holds."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from moorage.base.errors import listing, refusal
from moorage.ceph.chap import is_password_setting, password_setting
from moorage.ceph.conf import parsed
from moorage.ceph.model import COMPONENT
from moorage.ceph.remote import recovery as remote_recovery
from moorage.ceph.remote.auth import ADMIN, MONITORS
from moorage.ceph.state import Login
from moorage.ceph.templates import ADMIN_KEY, MANAGER_TOKEN, MON_KEY, key_setting
from moorage.engine.protocol import Observation, Probe
from moorage.engine.recovery import RecoveryContext
from moorage.hosts.calls import host_call
from moorage.store.tokens import of_managers
from moorage.views.generated import Generated
from moorage.views.model import split_key

_MOST_LOGINS = 6


class Member(Struct, frozen=True):
    """A host that is marked as part of a cluster."""

    fsid: str
    conf: str = ""
    admin_key: str = ""
    mon_key: str = ""
    accounts: dict[str, dict[str, Login]] = {}
    """By iSCSI service, its target's CHAP accounts."""

    def __repr__(self) -> str:
        return f"Member({self.fsid})"


class Told(Struct, frozen=True):
    """What the monitors say."""

    keys: dict[str, str]
    mons: dict[str, str]
    mon_key: str = ""
    digests: dict[str, str] = {}
    """The digest of every entity's key."""
    pending_keys: dict[str, str] = {}
    addresses: dict[str, str] = {}
    """By daemon, its address."""
    token: str = ""

    def __repr__(self) -> str:
        return f"Told({self.mons})"


def members_in(context: RecoveryContext, observation: Observation) -> dict[str, Member]:
    answers = {name: observation.values.get(f"ceph member {name}") for name in sorted(context.hosts)}
    members = {name: msgspec.convert(answer, Member) for name, answer in answers.items() if answer}
    by_fsid = {it.fsid: name for name, it in members.items()}
    if len(by_fsid) > 1:
        clusters = listing(f"{name} in {fsid}" for fsid, name in by_fsid.items())
        raise refusal(f"the hosts are in different Ceph clusters: {clusters}", "take the strays out of the files")
    return members


def probes(context: RecoveryContext, observation: Observation) -> Iterator[Probe]:
    """Each host's marks and keys, then one login after another until the monitors answer."""
    for name in context.hosts:
        yield Probe(f"ceph member {name}", name, host_call(remote_recovery.identify)(), "looking for Ceph's keys")
    for login in _logins(members_in(context, observation)):
        yield login
        if login.key not in observation.errors:
            return


def _logins(members: dict[str, Member]) -> list[Probe]:
    """The logins to try: with a monitor's key too, since a host's admin keyring may be missing or out of date."""
    found = []
    for name, member in sorted(members.items(), key=lambda each: not each[1].mon_key):
        addresses = [parsed(member.conf)["global"].get("mon_host", "")]
        for entity, key in ((ADMIN, member.admin_key), (MONITORS, member.mon_key)):
            access = {"fsid": member.fsid, "addresses": addresses, "name": entity, "key": key}
            ask = host_call(remote_recovery.ask)(access=access)
            found += [Probe(f"ceph keys via {name} as {entity}", name, ask, "asking Ceph's monitors")] if key else []
    return found[:_MOST_LOGINS]


def told_by(context: RecoveryContext, members: dict[str, Member], observation: Observation) -> Told | None:
    """The monitors' answer. Without one, only a cluster that has no monitor yet can be recovered."""
    logins = _logins(members)
    for login in (login for login in logins if login.key in observation.values):
        return msgspec.convert(observation.values[login.key], Told)
    if monitors := [name for name, member in members.items() if member.mon_key]:
        cause = observation.errors.get(logins[0].key, "")
        cure = f"start Ceph's monitors by hand, as on {monitors[0]} with `systemctl start ceph-mon.target`"
        raise refusal(f"the cluster does not answer, so its keys cannot be read ({cause})", cure)
    if context.silent:
        message = (
            f"no host that answers has one of Ceph's monitors, and {listing(sorted(context.silent))} does not answer"
        )
        raise refusal(message, "make the monitors' hosts reachable")
    return None


def generated(setting: str) -> Generated:
    return Generated(f"{COMPONENT}.{setting}")


def values(members: dict[str, Member], told: Told | None) -> dict[Generated, str]:
    first = next(iter(members.values()))
    found = {"fsid": first.fsid, ADMIN_KEY: max(member.admin_key for member in members.values())}
    for service, accounts in (each for member in members.values() for each in member.accounts.items()):
        found |= {password_setting(service, kind): login.password for kind, login in accounts.items()}
    if told:
        # A pending key is handed out as soon as it exists.
        clients = {entity: told.pending_keys.get(entity, key) for entity, key in told.keys.items()}
        found |= {key_setting(entity.removeprefix("client.")): key for entity, key in clients.items()}
        found |= {ADMIN_KEY: told.keys[ADMIN], MON_KEY: told.mon_key}
        found[MANAGER_TOKEN] = told.token.removeprefix(of_managers("")[0])
    return {generated(setting): value for setting, value in found.items() if value}


def unused(context: RecoveryContext, told: Told | None) -> set[Generated]:
    """The values that the cluster would hold if they were in use. Where there is none, that is all of them."""
    own = {each for each in context.stand_ins if each.key.startswith(generated("").key)}
    if not told:
        return set() if context.silent else own
    keys = {each for each in own if each.key.startswith(generated(key_setting("")).key)}
    # A host that does not answer may have a target with such a password.
    passwords = {each for each in own if is_password_setting(split_key(each.key)[1]) and not context.silent}
    return {*keys, *passwords, generated(MANAGER_TOKEN)}

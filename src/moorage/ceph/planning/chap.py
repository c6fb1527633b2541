"""Keeping iSCSI targets' CHAP accounts from changing by a slip."""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.errors import Faults, listing
from moorage.ceph.chap import PASSWORD, Account, accounts_of, all_accounts, derived_password
from moorage.ceph.given_secrets import check_kept_secret
from moorage.ceph.planning.subjects import OfDaemon
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.wanted import Wanted
from moorage.engine.protocol import Step, Target

_DEPLOYING = ("create", "restart", "start", "update")


def check(wanted: Wanted, faults: Faults) -> None:
    for spec in wanted.declared.values():
        given = [account for account in accounts_of(spec) if account.link]
        passwords = [wanted.known(account.setting) for account in given]
        for account, password in zip(given, passwords, strict=True):
            what = f"the password of '{account.kind}' in {spec.name}"
            check_kept_secret(wanted.view, account.setting, spec.at, what, faults)
            if password is not None and not PASSWORD.fullmatch(password):
                cure = "use 12 to 255 ASCII characters, without spaces or commas"
                faults.add(spec.at, f"{what} is not one that initiators take", cure)
        if len(given) == 2 and passwords[0] is not None and passwords[0] == passwords[1]:
            faults.add(spec.at, f"{spec.name} has one password for both directions of CHAP", "give each its own")


def learned(snapshot: CephSnapshot) -> dict[str, str]:
    """New values for the settings of generated passwords.

    The password that the targets have stays until it is rotated, so that neither a rebuilt store nor taking a given
    one out of the spec locks initiators out.
    """
    values = {}
    for account in (it for it in all_accounts(snapshot.wanted.declared) if not it.link):
        in_use = list(_in_use(snapshot, account))
        if seed := snapshot.wanted.known(account.seed_setting):
            values[account.setting] = new = derived_password(seed)
            hosts = snapshot.wanted.services[account.spec.name][1]
            if set(in_use) <= {new} and snapshot.eligible.keys() >= set(hosts):
                values[account.seed_setting] = ""
        elif in_use and snapshot.wanted.known(account.setting) not in in_use:
            values[account.setting] = in_use[0]
    return {name: value for name, value in values.items() if value != snapshot.wanted.known(name)}


def _in_use(snapshot: CephSnapshot, account: Account) -> Iterator[str]:
    for host in snapshot.eligible.values():
        for daemon in host.services.values():
            if daemon.service == account.spec.name and (login := daemon.accounts.get(account.kind)):
                yield login.password


def guarded(snapshot: CephSnapshot, step: Step) -> Step:
    """A target's step, which waits for its passwords, and needs a grant to take an account away."""
    if not isinstance(step.subject, OfDaemon) or step.subject.type != "iscsi" or step.action not in _DEPLOYING:
        return step
    name = step.subject.service
    accounts = accounts_of(snapshot.wanted.declared[name])
    if any(snapshot.wanted.known(account.setting) is None for account in accounts):
        return step.also_waiting_for("its CHAP password")
    # A new target must not be open while the others still ask for a login.
    had = {
        (kind, login.user)
        for host in snapshot.eligible.values()
        for daemon in host.services.values()
        if daemon.service == name
        for kind, login in daemon.accounts.items()
    }
    if lost := sorted(user for kind, user in had - {(account.kind, account.user) for account in accounts}):
        summary = f"{step.summary}; the CHAP account {listing(lost)} goes" + (
            "" if accounts else ", and no login is asked"
        )
        return replace(step, summary=summary, destroys=Target(f"chap/{name}", f"ceph {snapshot.fsid} {name} {lost}"))
    return step

"""The views that machines need, and what can be found wrong with them before any cloud is asked."""

from collections.abc import Collection
from typing import Any

from moorage.base.errors import Faults, suggest
from moorage.base.host import Host
from moorage.base.values import Pending, revealed
from moorage.machines import user_data
from moorage.machines.model import COMPONENT, KIND, SEED, Group, Network
from moorage.store.intent import Intent
from moorage.store.revision import Revision
from moorage.views.model import SITE, Generate, Placement, Setting, Template
from moorage.views.stored import Views, output_kind, outputs

_USER_DATA = "user_data"


def groups_of(intent: Intent) -> dict[str, Group]:
    return dict(sorted(intent.merged(KIND, Group).items()))


def seed_of(revision: Revision) -> str:
    """The seed of the site's SSH key. It outlives the groups, so that their servers can still be released."""
    return "" if is_seed_lost(revision) else str(revealed(_stored_seed(revision)))


def is_seed_lost(revision: Revision) -> bool:
    return type(_stored_seed(revision)) is Pending


def _stored_seed(revision: Revision) -> Any:
    return outputs(revision, output_kind(f"{COMPONENT}.{SEED}", generated=True)).get(SITE, "")


def _template_name(group: Group) -> str:
    return f"{COMPONENT}.{group.name}"


def templates(intent: Intent) -> dict[str, Template]:
    if not (groups := groups_of(intent)):
        return {}
    at = min(group.at for group in groups.values())
    hosts = intent.merged("host", Host)
    seed = Setting(at, {"type": "string"}, secret=True, generate=Generate("password", 64))
    found = {COMPONENT: Template(at, settings={SEED: seed}, internal=True)}
    for group in groups.values():
        if group.user_data and group.count:
            placement = Placement(group.at, tuple(name for name in group.hosts if name in hosts))
            settings = {_USER_DATA: group.user_data}
            found[_template_name(group)] = Template(group.at, placement=placement, settings=settings, internal=True)
    return found


def user_data_of(views: Views, group: Group, host: str) -> Any:
    """A host's user data, which may be secret or pending."""
    return (views.view(_template_name(group), host) or {}).get(_USER_DATA, "")


def check(views: Views, changed: Collection[str] | None, faults: Faults) -> None:
    groups = groups_of(views.revision.intent)
    if changed is None:
        _check_hosts(views, groups, faults)
        _check_networks(groups, faults)
        _check_admitted(groups, faults)
    for group in groups.values():
        if not group.user_data:
            continue
        for host in group.hosts:
            if changed is None or host in changed:
                _check_user_data(user_data_of(views, group, host), group, host, faults)


def _check_hosts(views: Views, groups: dict[str, Group], faults: Faults) -> None:
    """Refuse overrides that remove a machine's host, or keep one that its group no longer has."""
    members = {host: group for group in groups.values() for host in group.hosts}
    for name, group in members.items():
        if name not in views.hosts or views.hosts[name].group != group.name:
            cure = f"change its count, or end the override with `moorage orch reset {name}`"
            faults.add(group.counted, f"{name} is one of the machines of {group.name}", cure)
    for name, host in views.hosts.items():
        if host.group and name not in members:
            at = groups[host.group].counted if host.group in groups else None
            faults.add(at, f"an override keeps the machine {name}", f"end it with `moorage orch reset {name}`")


def _check_networks(groups: dict[str, Group], faults: Faults) -> None:
    first: dict[str, tuple[Network, str]] = {}
    for place in (place for group in groups.values() for place in group.places):
        if isinstance(place.network, Network):
            network, at = first.setdefault(place.key, (place.network, str(place.lines["network"])))
            if network != place.network:
                message = f"a site makes one network in cloud {place.key}, and {at} describes it otherwise"
                faults.add(place.lines["network"], message, "make the two agree, or leave one out")


def _check_admitted(groups: dict[str, Group], faults: Faults) -> None:
    for group, name in ((it, name) for it in groups.values() for name in it.admitted):
        if name not in groups:
            message = f"{group.name} lets in the machines of '{name}', and there is no such group"
            faults.add(group.rules_at, message, suggest(name, groups))
        elif name == group.name:
            faults.add(group.rules_at, f"the machines of {name} reach each other anyway", "remove it from the rule")
        elif apart := [it.key for it in group.places if not groups[name].place(it.key)]:
            message = f"{group.name} lets in the machines of {name}, which are never in cloud {apart[0]}"
            faults.add(group.rules_at, message, "give their networks under 'from'")


def _check_user_data(given: Any, group: Group, host: str, faults: Faults) -> None:
    assert group.user_data
    at = group.user_data.at
    what = f"the user data of {group.name}"
    if type(given) is not Pending:
        if problem := user_data.problem(revealed(given)):
            faults.add(at, f"{what} cannot be used: {problem}", "correct it", host=host)
    elif given.producer in (f"the server of {host}", f"facts of {host}"):
        cure = "a server gets its user data before it has those, so use them in a task"
        faults.add(at, f"{what} needs the addresses or facts of the server itself", cure, host=host)

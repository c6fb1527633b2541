"""What is declared, remembered and seen, gathered for the planners."""

import hashlib
import re
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.base.host import Host
from moorage.base.values import revealed, shown
from moorage.engine.disruption import Phase
from moorage.engine.protocol import Observation, PlanContext, Selection
from moorage.hosts.keys import key_pair
from moorage.machines.model import COMPONENT, Group, Network, Place
from moorage.machines.state import HOST, Account, BootState, Catalogue, CatalogueEntry, CloudState, Machine, Server
from moorage.machines.templates import groups_of, is_seed_lost, seed_of, user_data_of
from moorage.resources import supplies
from moorage.resources.logins import SiteLogin, login_in
from moorage.resources.model import MACHINES_LOGIN, MACHINES_OWNER
from moorage.resources.state import Owned
from moorage.views.model import SITE
from moorage.views.stored import Views, outputs

T = TypeVar("T")
_RESOURCE = "resource "


def cloud_key(cloud: str) -> str:
    return f"cloud {cloud}"


def machine_key(host: str) -> str:
    return f"machine {host}"


def resource_key(cloud: str, address: str) -> str:
    return f"{_RESOURCE}{cloud} {address}"


def catalogue_key(cloud: str) -> str:
    return f"catalogue {cloud}"


def site_name(views: Views) -> str:
    """The site's name, as it begins the names of its servers."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", views.site_name)[:40].strip("-") or "site"


class MachinesSnapshot(Struct, frozen=True, dict=True):
    context: PlanContext
    observation: Observation

    @cached_property
    def groups(self) -> dict[str, Group]:
        return {name: group for name, group in groups_of(self.context.views.revision.intent).items() if group.count}

    @cached_property
    def declared(self) -> dict[str, Group]:
        """Each declared host's group, in the hosts' order."""
        return {host: group for group in self.groups.values() for host in group.hosts}

    @cached_property
    def machines(self) -> dict[str, Machine]:
        return self._remembered(machine_key(""), Machine)

    @cached_property
    def touched(self) -> dict[str, Account]:
        """The clouds in which something may be ours."""
        return self._remembered(cloud_key(""), Account)

    @cached_property
    def resources(self) -> dict[str, dict[str, Owned]]:
        """By cloud and address, the ledger's entries for all that is not a server or its part."""
        found: dict[str, dict[str, Owned]] = {}
        for key, entry in self._remembered(_RESOURCE, Owned).items():
            cloud = max((it for it in self.touched if key.startswith(f"{it} ")), key=len, default="")
            found.setdefault(cloud, {})[key.removeprefix(f"{cloud} ")] = entry
        return found

    def _remembered(self, prefix: str, of: Any) -> dict[str, Any]:
        entries = sorted((key, it) for key, it in self.context.owned.items() if key.startswith(prefix))
        return {key.removeprefix(prefix): msgspec.convert(entry, of) for key, entry in entries}

    @cached_property
    def places(self) -> dict[str, dict[str, Place]]:
        """The groups' places, by cloud and group."""
        found: dict[str, dict[str, Place]] = {}
        for group in self.groups.values():
            for place in group.places:
                found.setdefault(place.key, {})[group.name] = place
        return found

    @cached_property
    def site(self) -> str:
        return site_name(self.context.views)

    @cached_property
    def seed(self) -> str:
        return seed_of(self.context.views.revision)

    @cached_property
    def is_seed_lost(self) -> bool:
        return is_seed_lost(self.context.views.revision)

    @cached_property
    def accounts(self) -> dict[str, Account]:
        """The site's account in each cloud. It is derived from the site's key, so two sites of one name stay apart."""
        new = {}
        public = key_pair(self.seed).public
        for cloud in () if self.is_seed_lost else self.places.keys() - self.touched.keys():
            place = next(iter(self.places[cloud].values()))
            digest = hashlib.sha256(f"{public} {cloud}".encode()).hexdigest()
            new[cloud] = Account(
                place.cloud, place.region, MACHINES_OWNER + digest[:20], f"{self.site}-{digest[:8]}", public
            )
        outdated = {cloud: it for cloud, it in self.touched.items() if self.seed and it.public_key != public}
        rekeyed = {cloud: replace(it, public_key=public, former_key=it.public_key) for cloud, it in outdated.items()}
        return {cloud: self._with_login(it) for cloud, it in sorted((new | self.touched | rekeyed).items())}

    @cached_property
    def site_logins(self) -> dict[str, SiteLogin]:
        """By cloud, for those whose name is that of a component of `resources` which gives their settings."""
        names = {cloud: it.cloud for cloud, it in self.touched.items()}
        names |= {cloud: it.cloud for cloud, places in self.places.items() for it in places.values()}
        return {cloud: login for cloud, name in names.items() if (login := login_in(self.context.views, name))}

    def _with_login(self, account: Account) -> Account:
        if login := self.site_logins.get(account.key):
            return replace(account, after=login.outlasting, settings=login.settings)
        if account.key in self.places:
            return replace(account, after=())
        kept = outputs(self.context.views.revision, MACHINES_LOGIN + account.key).get(SITE)
        return replace(account, settings=revealed(kept) or {})

    def unbuilt_cloud(self, cloud: str) -> str:
        """What a cloud that the site builds waits for, until it has been asked."""
        login = self.site_logins.get(cloud)
        if not login or cloud in self.cloud_states or self.silence(cloud):
            return ""
        return login.awaited or listing(login.after, 3)

    def forgets(self, cloud: str) -> bool:
        return cloud in self.context.forgotten_clouds

    @cached_property
    def cloud_states(self) -> dict[str, CloudState]:
        """What is ours in each cloud that answered. A cloud that is gone for good counts as empty."""
        answers = {cloud: self.observation.values.get(cloud_key(cloud)) for cloud in self.accounts}
        seen = {cloud: msgspec.convert(answer, CloudState) for cloud, answer in answers.items() if answer}
        return seen | {cloud: CloudState(0) for cloud in self.accounts if self.forgets(cloud)}

    def silence(self, cloud: str) -> str:
        """Why a cloud has not answered."""
        errors = self.observation.errors
        return errors.get(cloud_key(cloud)) or errors.get(catalogue_key(cloud), "")

    @cached_property
    def catalogues(self) -> dict[str, Catalogue]:
        answers = {cloud: self.observation.values.get(catalogue_key(cloud)) for cloud in self.cloud_states}
        return {cloud: msgspec.convert(answer, Catalogue) for cloud, answer in answers.items() if answer}

    def catalogue_entry(self, cloud: str, group: str) -> CatalogueEntry | None:
        return self.catalogues[cloud].entries.get(group) if cloud in self.catalogues else None

    @cached_property
    def awaited(self) -> dict[str, str]:
        """By group, its cloud or what it names there, if the site is yet to make that. No cloud is asked about it."""
        found = {}
        for name, group in self.groups.items():
            admitted = [("security_groups", it) for it in group.admitted_security_groups]
            views = self.context.views
            unbuilt = (self.unbuilt_cloud(place.key) for place in group.places)
            unmade = (
                it
                for place in group.places
                for it in supplies.unmade(views, place.cloud, place.region, place.names + admitted)
            )
            found[name] = next(filter(None, unbuilt), "") or listing(dict.fromkeys(unmade), 3)
        return found

    def seen(self, key: str, of: type[T]) -> T | None:
        answer = self.observation.values.get(key)
        return None if answer is None else msgspec.convert(answer, of)

    def ssh_probe(self, host: str) -> BootState | None:
        return self.seen(machine_key(host), BootState)

    def as_declared(self, host: str) -> Host:
        """The host as declared. Its view has the user that works, which is not always the declared one."""
        declared: Host = self.context.views.revision.intent.merged("host", Host)[host]
        return declared

    def user(self, host: str) -> str:
        return self.as_declared(host).ssh.user

    def is_reachable(self, host: str) -> bool:
        return host in self.context.hosts

    @cached_property
    def tended(self) -> dict[str, Server]:
        """The running servers whose logins and host keys this run looks after, by host."""
        known = (host for host in self.declared if host in self.machines and not self.is_down_for_resize(host))
        staying = (host for host in known if not self.machines[host].leaving)
        servers = ((host, self.server(host)) for host in staying if self.covers(host))
        return {host: it for host, it in servers if it and it.status == "ACTIVE" and it.task != "deleting"}

    @cached_property
    def now(self) -> float:
        return max((state.now for state in self.cloud_states.values()), default=0.0)

    @cached_property
    def candidates(self) -> dict[str, list[tuple[str, Server]]]:
        """By host, every server of ours that was made for it, each after its cloud. The oldest is first."""
        pinned = {machine.id: host for host, machine in self.machines.items() if machine.id}
        found: dict[str, list[tuple[str, Server]]] = {}
        everything = [(cloud, server) for cloud, state in self.cloud_states.items() for server in state.servers]
        for cloud, server in sorted(everything, key=lambda it: (it[1].created, it[1].id)):
            # A server with our mark and no host was made by hand from a snapshot of ours, or the like.
            if host := pinned.get(server.id) or server.metadata.get(HOST):
                found.setdefault(host, []).append((cloud, server))
        return found

    def server(self, host: str) -> Server | None:
        pinned = self.machines[host].id if host in self.machines else ""
        return next((server for _, server in self.candidates.get(host, ()) if server.id == pinned), None)

    def server_name(self, host: str) -> str:
        return f"{self.site}-{host}"

    def fingerprint(self, host: str) -> str:
        """A hash of the settings of a new server that the plan does not show. Secrets are left out."""
        group = self.declared[host]
        views = self.context.views
        places = [replace(place, lines={}) for place in group.places]
        made_with = [
            places,
            group.authorized_keys,
            group.metadata,
            group.tags,
            self.user(host),
            shown(user_data_of(views, group, host)),
        ]
        return hashlib.sha256(msgspec.json.encode(made_with)).hexdigest()

    def own_network(self, cloud: str) -> Network | None:
        """The network that the site declares in this cloud, or has made there."""
        declared = (it.network for it in self.places.get(cloud, {}).values() if isinstance(it.network, Network))
        state = self.cloud_states[cloud]
        name = self.accounts[cloud].name
        subnet = state.prerequisite("subnets", name)
        made = Network(subnet.cidr, subnet.dns_servers) if subnet else Network()
        return next(declared, made if state.prerequisite("networks", name) else None)

    def is_down_for_resize(self, host: str) -> bool:
        return host in self.machines and self.machines[host].resize == Phase.OUT

    @cached_property
    def selection(self) -> Selection:
        """A host that is down for its resize is left alone by every kind but this one."""
        selection = self.context.selection
        return replace(selection, spared=frozenset(it for it in selection.spared if not self.is_down_for_resize(it)))

    def covers(self, host: str) -> bool:
        """Whether the run covers this host. A run that is narrowed to a cloud, as by `--failed`, covers its
        machines.
        """
        selection = self.selection
        if not selection.covers(COMPONENT) or host in selection.spared:
            return False
        clouds = [place.key for place in self.declared[host].places] if host in self.declared else []
        return selection.covers(host=host) or any(map(selection.covers_cloud, clouds))

    def holders(self, host: str) -> list[str]:
        return sorted(self.context.held.get(host, ()))

    def has_failed(self, host: str) -> bool:
        return any(step[:2] == (COMPONENT, host) for step in self.context.failed)

    def with_project(self, cloud: str) -> Account:
        account = self.accounts[cloud]
        state = self.cloud_states[cloud]
        return account if account.project else replace(account, project=state.project, found_region=state.region)

"""What is declared, remembered and seen, gathered for the planner."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Fault
from moorage.base.values import Pending, revealed
from moorage.cloud.declared.data import Finding, Found, Unwanted, Wish
from moorage.engine.protocol import Observation, PlanContext, Probe
from moorage.hosts.calls import independent_call
from moorage.resources import calls, links
from moorage.resources.clouds import Login, owner_for
from moorage.resources.model import collection_of
from moorage.resources.order import outlasting
from moorage.resources.state import Account, Owned, Seen, accounts_in, identity, owned_in
from moorage.resources.wanted import Wanted, WantedResource
from moorage.views.model import SITE
from moorage.views.stored import LOGIN, outputs


class Tenant:
    """One component, declared or not, in its cloud."""

    def __init__(self, name: str, snapshot: "Snapshot") -> None:
        self.name = name
        self.context = snapshot.context
        self.wanted = snapshot.wanted.get(name)
        self.remembered = snapshot.accounts.get(name)
        self.owned: dict[str, Owned] = snapshot.owned.get(name, {})
        self.resources: dict[str, WantedResource] = self.wanted.resources if self.wanted else {}
        self._snapshot = snapshot

    @cached_property
    def _given(self) -> dict[str, Any] | None:
        """Its declared `cloud` and `region`, once they are known."""
        login = revealed(self.wanted.login) if self.wanted else None
        return login if isinstance(login, dict) else None

    @cached_property
    def account(self) -> Account:
        account = self.remembered or Account(self.name, "", owner_for(self.context.views.site_name))
        if not self._given or self.faults:
            return account
        cloud = self._given["cloud"]
        has_settings = isinstance(cloud, dict)
        region = str(self._given["region"] or "")
        name = self.name if has_settings else cloud
        return replace(account, cloud=name, region=region, has_settings=has_settings, after=self._outlasting())

    def _outlasting(self) -> tuple[str, ...]:
        assert self.wanted
        component = self.wanted.component
        fields = [it.fields[field] for it in component.resources.values() for field in it.settings]
        linked = {path.component for path in links.paths(fields)} & self._snapshot.wanted.keys()
        for_login = {path.component for path in links.paths(component.login)} & self.context.views.templates.keys()
        return outlasting(self.context.views, self.name, component.after.keys() | linked | for_login)

    @cached_property
    def faults(self) -> list[Fault]:
        """What keeps the cloud from being asked at all."""
        if not self.wanted:
            return []
        found = list(self.wanted.faults)
        cloud = self._given["cloud"] if self._given else "pending"
        if not ("auth" in cloud if isinstance(cloud, dict) else cloud and isinstance(cloud, str)):
            message = f"the 'cloud' of {self.name} gives neither a name nor a cloud's settings with their 'auth'"
            found.append(Fault(self.wanted.component.login_at, message, "correct the link"))
        return found

    @property
    def awaited(self) -> str:
        """What its login waits for."""
        return str(self.wanted.login.producer) if self.wanted and type(self.wanted.login) is Pending else ""

    @cached_property
    def stored_settings(self) -> Any:
        return outputs(self.context.views.revision, LOGIN + self.name).get(SITE)

    @cached_property
    def login(self) -> Login | None:
        if self.awaited or self.faults:
            return None
        if self.name in self._snapshot.logins:
            return self._snapshot.logins[self.name]
        # Its place in the order of a teardown is no reason to look again.
        account = replace(self.account, after=())
        if not account.has_settings:
            return Login(account)
        settings = self._given["cloud"] if self._given else revealed(self.stored_settings)
        return Login(account, settings) if settings else None

    @property
    def is_forgotten(self) -> bool:
        return self.account.key in self.context.forgotten_clouds

    @property
    def is_covered(self) -> bool:
        selection = self.context.selection
        return selection.covers(self.name) and selection.covers_cloud(self.account.key)

    @cached_property
    def unwanted(self) -> dict[str, Owned]:
        return {address: it for address, it in self.owned.items() if address not in self.resources}

    def wish(self, address: str) -> Wish:
        assert self.wanted
        resource = self.resources[address]
        return Wish(
            resource.declared.collection,
            resource.fields,
            self.wanted.targets[address],
            resource.secret,
            bool(resource.awaited),
            self.owned[address].id if address in self.owned else "",
        )

    @property
    def _probe_key(self) -> str:
        return f"resources of {self.name} in {self.account.key}"

    def probe(self, *, volatile: bool) -> Probe | None:
        if not self.login or self.is_forgotten or not self.is_covered:
            return None
        wishes = {address: self.wish(address) for address in (self.wanted.order if self.wanted else ())}
        going = ((address, it) for address, it in self.unwanted.items() if not it.keep)
        unwanted = {address: Unwanted(collection_of(address), it.id, it.key) for address, it in going}
        if not wishes and not unwanted:
            return None
        call = independent_call(calls.look)(login=self.login, wishes=wishes, unwanted=unwanted)
        after = tuple(self.wanted.component.after) if self.wanted else ()
        doing = f"looking at the resources of {self.name}"
        return Probe(self._probe_key, "", call, doing, after, volatile, cloud=self.account.key)

    @cached_property
    def answer(self) -> Seen | None:
        answer = self._snapshot.observation.values.get(self._probe_key)
        return None if answer is None or not self.login else msgspec.convert(answer, Seen)

    @property
    def silence(self) -> str:
        return self._snapshot.observation.errors.get(self._probe_key, "")

    @cached_property
    def seen(self) -> Seen | None:
        """The cloud's answer, if it has one for each resource."""
        seen = self.answer
        going = {address for address, it in self.unwanted.items() if not it.keep}
        is_whole = seen and self.resources.keys() <= seen.findings.keys() and going <= seen.remains.keys()
        return seen if is_whole and seen and not seen.unknown else None

    def finding(self, address: str) -> Finding:
        assert self.seen
        return self.seen.findings[address]

    def found(self, address: str) -> Found | None:
        return self.finding(address).found

    @cached_property
    def _place(self) -> tuple[str, str]:
        if self.remembered:
            return self.remembered.project, self.remembered.found_region
        return (self.seen.project, self.seen.region) if self.seen else ("", self.name)

    def is_beside(self, other: "Tenant") -> bool:
        """Whether both are in the same project and region."""
        return self._place == other._place

    @property
    def is_busy(self) -> bool:
        return bool(self.seen and any(it.found and it.found.busy for it in self.seen.findings.values()))


class Snapshot:
    def __init__(
        self,
        wanted: Mapping[str, Wanted],
        context: PlanContext,
        observation: Observation,
        logins: Mapping[str, Login] | None = None,
    ) -> None:
        self.wanted = wanted
        self.logins = logins or {}
        """By component, a login that another kind has worked out."""
        self.context = context
        self.observation = observation
        self.accounts = accounts_in(context.owned)
        self.owned = owned_in(context.owned)
        self.tenants = {name: Tenant(name, self) for name in sorted({*wanted, *self.accounts})}

    @cached_property
    def _holders(self) -> dict[str, list[tuple[Tenant, str]]]:
        """By `identity`, who has each resource in the ledger, and under which address. Those that declare it lead."""
        found: dict[str, list[tuple[Tenant, str]]] = {}
        entries = [(tenant, address) for tenant in self.tenants.values() for address in tenant.owned]
        for tenant, address in sorted(entries, key=lambda entry: entry[1] in entry[0].unwanted):
            found.setdefault(identity(collection_of(address), tenant.owned[address].id), []).append((tenant, address))
        return found

    def holder(self, asker: Tenant, collection: str, identifier: str) -> tuple[Tenant, str] | None:
        """Some resources have their name as their id, so only the asker's own project counts."""
        holders = self._holders.get(identity(collection, identifier), ())
        return next((held for held in holders if held[0].is_beside(asker)), None)

    def heir(self, tenant: Tenant, address: str) -> bool:
        """Whether a resource that is no longer declared at this address is now ours at another."""
        return self.holder(tenant, collection_of(address), tenant.owned[address].id) not in (None, (tenant, address))

    @cached_property
    def users(self) -> dict[str, list[tuple[Tenant, str]]]:
        """By `identity`, the resources in the ledger that need it."""
        found: dict[str, list[tuple[Tenant, str]]] = {}
        for tenant in self.tenants.values():
            for address, needed in ((address, it) for address, entry in tenant.owned.items() for it in entry.needs):
                found.setdefault(needed, []).append((tenant, address))
        return found

    def going(self, asker: Tenant, collection: str, name: str) -> str:
        """The resource that a name means, if it is ours and is about to be deleted."""
        if asker.wanted and asker.wanted.address_named(collection, name):
            return ""
        return next((it for tenant, it in self._going.get((collection, name), ()) if tenant.is_beside(asker)), "")

    @cached_property
    def _going(self) -> dict[tuple[str, str], list[tuple[Tenant, str]]]:
        found: dict[tuple[str, str], list[tuple[Tenant, str]]] = {}
        for tenant in self.tenants.values():
            for address, entry in tenant.unwanted.items():
                for name in () if entry.keep or not entry.id else (entry.name, entry.id):
                    found.setdefault((collection_of(address), name), []).append((tenant, f"{tenant.name}.{address}"))
        return found

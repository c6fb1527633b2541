"""Resources that another kind needs in one cloud. They are planned like any that a site declares."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from moorage.base.errors import Position
from moorage.cloud.declared.data import Finding
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe, Selection
from moorage.resources.clouds import Login
from moorage.resources.model import LOGIN_SETTING, Component, Resource
from moorage.resources.planning.planner import Planner
from moorage.resources.planning.quotas import shortages
from moorage.resources.snapshot import Snapshot
from moorage.resources.state import Owned, account_key, resource_key
from moorage.resources.wanted import Wanted
from moorage.store.table import REMOVED

_NOWHERE = Position("", 0)


class Embedded:
    """`owned` is by address, and what it has beyond `resources` is deleted. The steps are those of `component`."""

    def __init__(
        self,
        component: str,
        login: Login,
        resources: Iterable[Resource],
        owned: Mapping[str, Owned],
        context: PlanContext,
        observation: Observation,
    ) -> None:
        by_address = {it.address: it for it in resources}
        account = login.account
        named = {"cloud": account.cloud, "region": account.region}
        at = next((it.at for it in by_address.values()), _NOWHERE)
        declared = Component(at, component, named, at, by_address, {it.collection: () for it in by_address.values()})
        section = {resource_key(component, address): entry for address, entry in owned.items()}
        # The other kind has narrowed the resources already.
        context = replace(context, owned={**section, account_key(component): account}, selection=Selection())
        wanted = {component: Wanted(declared, {LOGIN_SETTING: named})}
        self._snapshot = Snapshot(wanted, context, observation, {component: login})
        self._tenant = self._snapshot.tenants[component]

    def probe(self, *, volatile: bool) -> Probe | None:
        return self._tenant.probe(volatile=volatile)

    @property
    def is_seen(self) -> bool:
        return self._tenant.seen is not None

    def finding(self, address: str) -> Finding | None:
        return self._tenant.seen.findings.get(address) if self._tenant.seen else None

    def plan(self, *, within_quotas: bool) -> tuple[ComponentPlan, dict[str, Owned | None]]:
        """The plan, and each address's next entry. Without `within_quotas`, it is left to the cloud to refuse."""
        tenant = self._tenant
        plan = Planner(self._snapshot, tenant, shortages(self._snapshot) if within_quotas else {}).plan()
        prefix = resource_key(tenant.name, "")
        entries = ((key, it) for key, it in plan.owns.items() if key.startswith(prefix))
        return plan, {key.removeprefix(prefix): None if it is REMOVED else it for key, it in entries}

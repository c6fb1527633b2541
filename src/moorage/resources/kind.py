"""`resources:` behind the component protocol.

Whatever needs the cloud library is imported late, so that a site's values can be read and set without the extra.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import moorage.cloud
from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, InputError
from moorage.engine.kind import Checkup, EditorSchema, Kind, Reach, Section, SiteFiles
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.engine.status import KindStatus
from moorage.hosts.calls import Request, controller_call
from moorage.resources import checking, site_keys
from moorage.resources.model import KIND, MACHINES_LOGIN, components_of
from moorage.resources.state import Account, accounts_in
from moorage.resources.templates import template
from moorage.store.intent import Intent
from moorage.views.linked_values import has_markup
from moorage.views.model import SITE, Template
from moorage.views.stored import LOGIN, Views

if TYPE_CHECKING:
    from moorage.resources.snapshot import Snapshot


class Resources(Kind):
    name = KIND

    @classmethod
    def read(cls, files: SiteFiles) -> None:
        try:
            moorage.cloud.Cloud  # noqa: B018 - it refuses if the extra is missing
        except InputError as error:
            places = [it.place(KIND) for it in files.documents if KIND in it.data]
            places += [part.own.at for part in files.in_modules(KIND)]
            raise InputError(error.faults[0]._replace(at=places[0])) from None
        from moorage.resources.reading import read

        read(files)

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return site_keys.editor_schema()

    @classmethod
    def prerequisites(cls, views: Views) -> Mapping[str, Collection[str]]:
        return {name: it.after for name, it in components_of(views.revision.intent).items()}

    @classmethod
    def owned_components(cls, section: Section) -> Collection[str]:
        return accounts_in(section).keys()

    @classmethod
    def held_clouds(cls, section: Section) -> list[str]:
        return [account.key for account in accounts_in(section).values()]

    @classmethod
    def checkups(cls, intent: Intent) -> Iterator[Checkup]:
        """A login to each cloud that the site names outright."""
        from moorage.resources.calls import greet
        from moorage.resources.clouds import Login

        logins = [it.login for it in components_of(intent).values()]
        named = (it for it in logins if isinstance(it["cloud"], str) and not has_markup(it))
        for account in dict.fromkeys(Account(it["cloud"], it["region"], "default") for it in named):
            yield Checkup("cloud", account.key, Request(controller_call(greet)(login=Login(account)), "logging in"))

    def declare(self, intent: Intent, faults: Faults) -> dict[str, Template]:
        return {name: template(component) for name, component in components_of(intent).items()}

    def check(self, views: Views, reach: Reach, faults: Faults) -> None:
        intent = views.revision.intent
        if reach.before and reach.before.revision.intent is intent:
            return
        components = components_of(intent)
        faults.extend(checking.of_links(views, components))
        faults.extend(checking.of_order(views, components))
        is_relinked = SITE in reach.rows and any(
            it.settings for each in components.values() for it in each.resources.values()
        )
        if not reach.before or is_relinked or components_of(reach.before.revision.intent) != components:
            from moorage.resources.subnet_checks import of_subnets
            from moorage.resources.wanted import wanted_in

            everything = wanted_in(views)
            faults.extend(fault for wanted in everything.values() for fault in wanted.faults or of_subnets(wanted))
            faults.extend(checking.across(everything))

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        if not _is_used(context):
            return []
        tenants = _snapshot(context, observation).tenants.values()
        return [probe for tenant in tenants if (probe := tenant.probe(volatile=tenant.is_busy))]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        """The plans of those that have gone too, since a resource can move from one component to another."""
        if not _is_used(context):
            return []
        from moorage.resources.planning.planner import Planner
        from moorage.resources.planning.quotas import shortages

        snapshot = _snapshot(context, observation)
        short = shortages(snapshot)
        return [Planner(snapshot, tenant, short).plan() for tenant in snapshot.tenants.values() if tenant.is_covered]

    def release(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        """Drop each login that has nothing left to delete."""
        revision = context.views.revision
        needed = {*components_of(revision.intent), *accounts_in(context.owned)}
        logins = (kind for kind, table in revision.outputs.items() if kind.startswith(LOGIN) and table.get(SITE))
        ours = (kind for kind in logins if not kind.startswith(MACHINES_LOGIN))
        spent = {kind: {SITE: None} for kind in ours if kind.removeprefix(LOGIN) not in needed}
        return [ComponentPlan(component=kind, outputs={kind: spent[kind]}) for kind in spent]

    def status(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> KindStatus:
        if not _is_used(context):
            return KindStatus()
        from moorage.resources.page import page_of

        return KindStatus(pages=[page_of(_snapshot(context, observation), plans)])

    def recover(self, context: RecoveryContext, observation: Observation) -> Recovered:
        assert context.seen
        if not components_of(context.views.revision.intent):
            return Recovered()
        from moorage.resources.recovery import recover

        return recover(_snapshot(*context.seen), context.stored)


def _is_used(context: PlanContext) -> bool:
    """`recover` asks every kind, also where the extra is missing."""
    return bool(context.owned or components_of(context.views.revision.intent))


def _snapshot(context: PlanContext, observation: Observation) -> "Snapshot":
    from moorage.resources.snapshot import Snapshot
    from moorage.resources.wanted import wanted_in

    return Snapshot(wanted_in(context.views), context, observation)

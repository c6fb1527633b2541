"""The console's page of cloud resources, and how each differs from its declaration."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from moorage.engine.pages import FilledPage, Row
from moorage.engine.protocol import ComponentPlan, Step
from moorage.resources.planning.owning import taking_over
from moorage.resources.snapshot import Snapshot, Tenant
from moorage.results.pages import Cell, KindPage, Panel, Tone

_SOUND = "ok"
_STATES: dict[str, tuple[str, Tone]] = {
    "vanished": ("vanished", "bad"),
    "unknown": ("unknown", "warn"),
    "drifted": ("drifted", "warn"),
    "unwanted": ("no longer declared", "warn"),
    "pending": ("not made yet", "info"),
    _SOUND: ("as declared", "good"),
}
"""The words and the tone for each state that `status` gives, the gravest first."""
_RESOURCES = Panel(
    name="all",
    title="By state",
    columns=["Resource", "State", "Cloud", "Id", "To be done"],
    empty="No resource is declared",
)


class _Resource(NamedTuple):
    tenant: Tenant
    address: str
    state: str
    step: Step | None


def page_of(snapshot: Snapshot, plans: Iterable[ComponentPlan]) -> FilledPage:
    found = [it for plan in plans if (tenant := snapshot.tenants.get(plan.component)) for it in _listed(tenant, plan)]
    found.sort(key=lambda it: (list(_STATES).index(it.state), it.tenant.name, it.address))
    sound = sum(it.state == _SOUND for it in found)
    facts = {
        "As declared": Cell(text=f"{sound} of {len(found)}", share=sound / len(found) if found else 1, tone="good")
    }
    for tenant in snapshot.tenants.values():
        if tenant.silence:
            facts[f"Cloud {tenant.account.key}"] = Cell(text="no answer", tone="bad", detail=tenant.silence)
    page = KindPage(
        name="resources",
        title="Resources",
        attention=len(found) - sound,
        about="What the site declares in its clouds. Those that are not as declared come first.",
        facts=facts,
        panels=[_RESOURCES],
        components=list(snapshot.tenants),
    )
    return FilledPage(page, {_RESOURCES.name: list(map(_row, found))})


def _listed(tenant: Tenant, plan: ComponentPlan) -> Iterator[_Resource]:
    states = {item.name: item.state for item in plan.items}
    if not tenant.seen:
        states = dict.fromkeys(tenant.owned, "unknown") | states
    steps = {step.name: step for step in plan.steps}
    for address, state in states.items():
        yield _Resource(tenant, address, state, steps.get(address) or steps.get(taking_over(address)))


def _row(resource: _Resource) -> Row:
    tenant = resource.tenant
    words, tone = _STATES[resource.state]
    return [
        Cell(text=f"{tenant.name}.{resource.address}"),
        Cell(text=words, tone=tone),
        Cell(text=tenant.account.key),
        _identifier(tenant, resource.address),
        _work(resource.step) if resource.step else Cell(),
    ]


def _identifier(tenant: Tenant, address: str) -> Cell:
    owned = tenant.owned.get(address)
    if tenant.seen and address in tenant.resources and (found := tenant.found(address)):
        return Cell(text=found.id, detail="" if owned or found.marked else "It was there before, and is only used")
    return Cell(text=owned.id if owned else "")


def _work(step: Step) -> Cell:
    notes = [str(reason) for reason in (step.blocked, step.waits) if reason]
    if step.destroys:
        notes.append(f"it needs a grant for {step.destroys.name}")
    return Cell(text=f"{step.action} {step.summary}".strip(), detail="; ".join(notes), diff=step.diff)

"""Generated values that were lost with a store, as a kind of component.

Each is stored as pending, so whatever uses it stays as it is on the hosts. It is generated anew only under a grant.
"""

from typing import Any

from moorage.base.values import Pending, Secret
from moorage.engine.kind import Kind
from moorage.engine.protocol import STORE, ComponentPlan, Observation, PlanContext, Probe, Step, Target
from moorage.hosts.calls import Here, controller_call
from moorage.store.sections import RECOVERY
from moorage.store.table import REMOVED
from moorage.views.generate import generate
from moorage.views.generated import Generated, as_outputs, texts_of
from moorage.views.model import SITE, Setting, split_key
from moorage.views.stored import Views

LOST = "lost"
"""The entry of the ledger that stands while any value is stored as lost. It lists those that views still lack."""


def target_of(key: str) -> Target:
    return Target(f"secret/{key}", f"lost {key}")


def renew(here: Here, key: str) -> bool:
    """Do nothing: the step exists to take its grant. The next plan then gives the new value."""
    return True


class LostValues(Kind):
    name = RECOVERY

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        return []

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        if context.destroying or LOST not in context.owned:
            return []
        texts = dict(texts_of(context.views.revision))
        lacking: dict[str, list[Generated]] = {}
        for each in (each for each, text in texts.items() if text is None and _is_lacking(context.views, each)):
            lacking.setdefault(each.key, []).append(each)
        component_plan = ComponentPlan(component=RECOVERY)
        component_plan.owns = {LOST: sorted(lacking) if None in texts.values() else REMOVED}
        for key, lost in lacking.items():
            step = _step(key)
            if step.id in context.done:
                kept = {each: text for each, text in texts.items() if each.key == key}
                component_plan.outputs |= _renewed(context.views, kept, lost)
            elif context.selection.covers(split_key(key)[0]):
                component_plan.steps.append(step)
        return [component_plan]


def _setting(views: Views, key: str) -> Setting | None:
    component, name = split_key(key)
    return views.templates[component].settings.get(name) if component in views.templates else None


def _is_lacking(views: Views, lost: Generated) -> bool:
    """Whether a view waits for the value. None does once a value has been given in its place."""
    setting = _setting(views, lost.key)
    if not setting or not setting.generate:
        return False
    component, name = split_key(lost.key)
    hosts = views.members(component) if lost.host == SITE else [lost.host]
    return any(type((views.view(component, host) or {}).get(name)) is Pending for host in hosts)


def _step(key: str) -> Step:
    return Step(
        component=RECOVERY,
        host=STORE,
        name=key,
        action="replace",
        summary="the lost value with a new one; whatever has the old one must change",
        call=controller_call(renew)(key=key),
        destroys=target_of(key),
        lane=key,
    )


def _renewed(views: Views, kept: dict[Generated, str | None], lost: list[Generated]) -> dict[str, dict[str, Any]]:
    """One setting's output, with new texts for those that were lost."""
    setting = _setting(views, lost[0].key)
    assert setting and setting.generate
    ((kind, by_host),) = as_outputs(kept | {each: generate(setting.generate) for each in lost}).items()
    return {kind: {host: Secret(by_host[host]) if setting.secret else by_host[host] for _, host, _ in lost}}

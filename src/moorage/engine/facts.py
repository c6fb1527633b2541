"""Hosts' facts, as a kind of component: they are gathered where a link reads them, and become outputs."""

from moorage.engine.kind import Kind
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe
from moorage.hosts.calls import host_call
from moorage.hosts.remote.facts import gather
from moorage.views.link_scope import HERE, Read
from moorage.views.model import split_key
from moorage.views.records import FACTS

_GATHER = host_call(gather)()


class Facts(Kind):
    name = FACTS

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        return [Probe(f"facts {host}", host, _GATHER, "gathering facts", keep=True) for host in _wanted(context)]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        seen = {host: observation.values.get(f"facts {host}") for host in _wanted(context)}
        return [
            ComponentPlan(component="host", outputs={FACTS: {host: facts for host, facts in seen.items() if facts}})
        ]


def _wanted(context: PlanContext) -> list[str]:
    views, selection = context.views, context.selection
    hosts: set[str] = set()
    for key, reads in views.revision.reads.of(list[Read]).items():
        for where in (where for where, *read in reads if read == ["host", FACTS]):
            members = (host for host in views.members(split_key(key)[0]) if selection.covers(host=host))
            hosts.update(members if where == HERE else views.hosts)
    return sorted(hosts - context.presence.absent.keys() - selection.spared)

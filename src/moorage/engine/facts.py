"""Hosts' facts, as a kind of component: they are gathered where a link reads them, and become outputs."""

import time
from typing import Any

from moorage.engine.kind import Kind
from moorage.engine.protocol import ComponentPlan, Observation, PlanContext, Probe
from moorage.hosts.calls import Call, host_call
from moorage.hosts.remote.ansible_facts import gather_with_ansibles
from moorage.hosts.remote.facts import gather
from moorage.views.link_scope import HERE, Read
from moorage.views.model import split_key
from moorage.views.stored import FACTS

ANSIBLES = "ansible"
"""The key of a host's facts that holds them as Ansible has them."""
ANSIBLE_FACTS = "_ansible_facts"
"""A private setting whose name starts so has those gathered too, on the hosts whose facts its link reads."""
WITH_NAMES = ":names"
"""In such a name: the resolver is asked for the host's full name, which can be slow."""
OF_ALL_HOSTS = ":all"
"""In such a name: its link reads the facts of other hosts."""

_GATHER = host_call(gather)()
_MOST_SKEW = 5.0


def is_in_step(shown: float, asked: float, answered: float) -> bool:
    """Whether a host's clock showed a time that ours showed too, between the question and the answer."""
    return asked - _MOST_SKEW <= shown <= answered + _MOST_SKEW


class Facts(Kind):
    name = FACTS

    def __init__(self) -> None:
        super().__init__()
        self._asked: dict[str, float] = {}
        self._judged: dict[str, tuple[object, dict[str, Any]]] = {}
        """By host, its last answer and the facts that were made of it. An answer may be used long after it came."""

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        wanted = _wanted(context)
        self._asked |= {host: time.time() for host in wanted if f"facts {host}" not in observation.values}
        return [Probe(f"facts {host}", host, _call(its), "gathering facts", keep=True) for host, its in wanted.items()]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        seen = {host: observation.values.get(f"facts {host}") for host in _wanted(context)}
        facts = {host: self._facts(host, answer) for host, answer in seen.items() if answer}
        return [ComponentPlan(component="host", outputs={FACTS: facts})]

    def _facts(self, host: str, answer: dict[str, Any]) -> dict[str, Any]:
        if host not in self._judged or self._judged[host][0] != answer:
            in_step = is_in_step(answer["clock"]["time"], self._asked[host], time.time())
            self._judged[host] = answer, answer | {"clock": {"in_step": in_step}}
        return self._judged[host][1]


def _call(readers: set[str]) -> Call:
    if ansibles := [name for name in readers if name.startswith(ANSIBLE_FACTS)]:
        return host_call(gather_with_ansibles)(names=any(WITH_NAMES in name for name in ansibles))
    return _GATHER


def _wanted(context: PlanContext) -> dict[str, set[str]]:
    """For each host whose facts are read, the names of the settings that read them."""
    views, selection = context.views, context.selection
    readers: dict[str, set[str]] = {}
    for key, reads in views.revision.reads.of(list[Read]).items():
        for where in (where for where, *read in reads if read == ["host", FACTS]):
            members = (host for host in views.members(split_key(key)[0]) if selection.covers(host=host))
            for host in members if where == HERE else views.hosts:
                readers.setdefault(host, set()).add(split_key(key)[1])
    hosts = readers.keys() - context.presence.absent.keys() - selection.spared
    return {host: readers[host] for host in sorted(hosts)}

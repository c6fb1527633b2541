"""Checks a history against what the store promises.

Every result names its revision, so the one order that could explain a history is known, and none is searched for.
A write whose outcome is unknown may have happened at any time after it began, once, or never.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from tests.histories.clients import WRITERS


@dataclass
class Call:
    client: str
    count: int
    kind: str
    began: int
    ended: float = inf
    outcome: str = "unknown"
    revision: int | None = None
    state: dict | None = None
    expected: int | None = None
    fence: int = 0
    since: int = 0
    changed: bool = False
    error: str = ""

    @property
    def token(self):
        return f"{self.client}/{self.count}"

    @property
    def committed(self):
        return self.kind == "write" and self.outcome == "ok"


def calls_of(log):
    calls = {}
    for moment, line in enumerate(log.splitlines()):
        with suppress(ValueError):
            entry = json.loads(line)
            if "kind" in entry:
                calls[entry["client"], entry["count"]] = Call(**entry, began=moment)
            else:
                vars(calls[entry["client"], entry["count"]]).update(entry, ended=moment)
    return list(calls.values())


def violations(calls):
    """For each promise that is broken, how."""
    rules = (answered, one_history, atomic, nothing_invented, in_real_time, nothing_lost, fenced, no_gap, no_repeat)
    return {rule.__name__: found for rule in rules if (found := next(rule(calls), None))}


def _states(calls):
    return dict(sorted({call.revision: call.state for call in calls if call.state}.items()))


def answered(calls):
    """A call succeeds, is refused for a reason that it was promised, or finds the database away."""
    yield from (f"{call} failed" for call in calls if call.outcome == "wrong")


def one_history(calls):
    """A revision has one state and one writer, and a conditional write follows the revision that it named."""
    states, writers = _states(calls), {}
    for call in calls:
        if call.state and call.state != states[call.revision]:
            yield f"{call} differs from {states[call.revision]}"
        if call.committed:
            if writers.setdefault(call.revision, call) is not call:
                yield f"{call} has the revision of {writers[call.revision]}"
            if call.revision in states and states[call.revision]["last"] != call.token:
                yield f"{call} is not what its revision holds: {states[call.revision]}"
            if call.expected not in (None, call.revision - 1):
                yield f"{call} did not follow the revision that it expected"


def atomic(calls):
    for revision, state in _states(calls).items():
        client, _, count = state["last"].partition("/")
        if state["last"] != state["again"] or (client and state[client] != int(count)):
            yield f"revision {revision} holds a part of a commit: {state}"


def nothing_invented(calls):
    """What is read was written before, once, by a call that was not refused."""
    writes, revisions = {call.token: call for call in calls if call.kind == "write"}, {}
    for call in (call for call in calls if call.state):
        tokens = [call.state["last"], call.state["rare"]]
        tokens += [f"{name}/{call.state[name]}" for name in WRITERS if call.state[name]]
        for token in filter(None, tokens):
            if token not in writes or writes[token].outcome == "refused" or writes[token].began > call.ended:
                yield f"{call} shows {writes.get(token, token)}"
        if revisions.setdefault(call.state["last"], call.revision) != call.revision:
            yield f"{call} shows a write that was also revision {revisions[call.state['last']]}"


def _after(calls, measure):
    """Each call, with the greatest by `measure` of those that had ended when it began."""
    ended, greatest = sorted(calls, key=lambda call: -call.ended), None
    for call in sorted(calls, key=lambda call: call.began):
        while ended[-1].ended < call.began:
            greatest = max(filter(None, (greatest, ended.pop())), key=measure)
        if greatest:
            yield call, greatest


def in_real_time(calls):
    """No call sees less than one that had ended before it began."""
    for call, newest in _after([call for call in calls if call.revision], lambda call: call.revision):
        if call.kind != "recall" and call.revision < newest.revision + call.committed:
            yield f"{call} is behind {newest}"


def nothing_lost(calls):
    """Each writer has a setting of its own, which every later revision must still hold."""
    marks, states = defaultdict(list), _states(calls)
    for call in (call for call in calls if call.committed):
        marks[call.revision].append((call.client, call.count))
    least = dict.fromkeys(WRITERS, 0)
    for revision in sorted({*marks, *states}):
        least |= marks[revision]
        for name in WRITERS if revision in states else ():
            if states[revision][name] < least[name]:
                yield f"revision {revision} has lost {name}/{least[name]}"
            least[name] = states[revision][name]


def fenced(calls):
    """Nothing is committed under a lease once a later one has begun."""
    for call, latest in _after([call for call in calls if call.fence], lambda call: call.fence):
        if call.committed and call.fence < latest.fence:
            yield f"{call} came after {latest}"
    for (_, before), (revision, state) in pairwise(_states(calls).items()):
        if state["fence"] < before["fence"]:
            yield f"revision {revision} was written under an older lease"


def watches(calls):
    """The watches that can be judged, each with whether its component did change."""
    states = _states(calls)
    for call in calls:
        if call.kind == "watch" and call.since in states and call.revision in states:
            yield call, states[call.since]["rare"] != states[call.revision]["rare"]


def no_gap(calls):
    yield from (f"{call} missed a change" for call, changed in watches(calls) if changed and not call.changed)


def no_repeat(calls):
    yield from (f"{call} told of an old change" for call, changed in watches(calls) if call.changed and not changed)

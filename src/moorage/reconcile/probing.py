"""Making probes, and remembering their answers for as long as they hold."""

from collections.abc import Collection, Mapping
from typing import Any

from moorage.base.host import Host
from moorage.engine.protocol import Observation, Probe
from moorage.hosts.calls import Reply, Request
from moorage.hosts.fleet import Fleet
from moorage.reconcile.masking import Masker


class Prober:
    def __init__(self, fleet: Fleet, masker: Masker) -> None:
        self._fleet = fleet
        self._masker = masker
        self._answers: dict[str, tuple[Probe, Reply]] = {}
        self._unreached: dict[str, Host | None] = {}
        """By key, how the host was addressed for each probe that did not reach it."""
        self.kept: dict[str, Any] = {}
        """Answers that are to be stored."""

    def look(self, probes: Collection[Probe], hosts: Mapping[str, Host]) -> bool:
        """Make the probes that have no answer yet, and say whether there were any."""
        batches: dict[str, list[Probe]] = {}
        for probe in probes:
            if not self._is_answered(probe, hosts.get(probe.host)):
                batches.setdefault(probe.place, []).append(probe)
            else:
                # Whether an answer is volatile may depend on the answer.
                self._answers[probe.key] = probe, self._answers[probe.key][1]
        requests = {host: [Request(probe.call, probe.doing) for probe in batch] for host, batch in batches.items()}
        for host, replies in self._fleet.run(requests, hosts).items():
            for probe, reply in zip(batches[host], replies, strict=True):
                lost = self._fleet.lost.get(host, Reply("lost"))
                self._answers[probe.key] = probe, self._masker.reply(host, lost if reply.state == "skipped" else reply)
                if self._answers[probe.key][1].state == "lost":
                    self._unreached[probe.key] = hosts.get(host)
                if probe.keep and reply.state == "done":
                    self.kept[probe.key] = reply.value
        return bool(batches)

    def _is_answered(self, probe: Probe, host: Host | None) -> bool:
        """Whether the probe's answer still holds. An unreachable host is tried again if its login details change."""
        if probe.key not in self._answers:
            return False
        asked, reply = self._answers[probe.key]
        return asked.call == probe.call and (reply.state != "lost" or self._unreached[probe.key] == host)

    def observation(self, probes: Collection[Probe]) -> Observation:
        replies = {probe.key: self._answers[probe.key][1] for probe in probes if probe.key in self._answers}
        values = {key: reply.value for key, reply in replies.items() if reply.state == "done"}
        return Observation(values, {key: reply.error for key, reply in replies.items() if key not in values})

    def failures(self, probes: Collection[Probe]) -> list[tuple[Probe, Reply]]:
        """The first failed probe on each host or cloud, leaving out optional ones."""
        answers = (self._answers[probe.key] for probe in reversed([*probes]) if not probe.optional)
        by_place = {probe.place: (probe, reply) for probe, reply in answers if reply.state != "done"}
        return [by_place[place] for place in sorted(by_place)]

    def forget(self, places: Collection[str] | None) -> None:
        """Drop what may no longer hold: the answers from some places or from all, and the volatile ones."""
        self._answers = {
            key: (probe, reply)
            for key, (probe, reply) in self._answers.items()
            if places is not None and probe.place not in places and not probe.volatile
        }

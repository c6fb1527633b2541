"""Applying what is safe, round after round, until nothing is left or the time is up."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from moorage.base.backoff import backoff
from moorage.base.errors import InputError
from moorage.base.host import Host
from moorage.engine.protocol import First, Step, StepId, clouds_among, deed, hosts_among, place_of
from moorage.engine.reasons import Failure, LeftRunning
from moorage.engine.schedule import CHANGED, FAILED, UNCHANGED, Entry
from moorage.hosts.calls import Call, Reply, Request, Trouble, host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote.context import release
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.progress import Progress, Stopped
from moorage.reconcile.spare import Spares
from moorage.reconcile.survey import Outputs, Survey, Surveyor
from moorage.store.leases import Lease
from moorage.store.sections import GRANTS, HOSTS, JOURNAL
from moorage.store.table import REMOVED

_MOST_REPEATS = 3
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 2.0
_LONGEST_UNSTORED = 30.0
_RELEASE = Request(host_call(release)(), "releasing it", writes=True)


class Result(NamedTuple):
    entries: list[Entry]
    """What was changed or failed, and then what is left."""
    waiting: list[str]
    warnings: list[str]


class Convergence:
    """One run of `apply`. `keep` stores what was learned, and returns the number of the newest revision."""

    def __init__(
        self,
        surveyor: Surveyor,
        ledger: Ledger,
        fleet: Fleet,
        lease: Lease,
        keep: Callable[[Outputs], int],
        progress: Progress,
        spares: Spares,
    ) -> None:
        self._surveyor = surveyor
        self._ledger = ledger
        self._fleet = fleet
        self._lease = lease
        self._keep = keep
        self._progress = progress
        self._spares = spares
        self._entries: list[Entry] = []
        self._repeats: dict[tuple[StepId, bool], list[Call | None]] = {}
        self._stored_at = time.monotonic()
        self._unstored: list[str] = []
        self.revision = surveyor.revision.number

    def converge(self, timeout: float) -> Result:
        """Apply until nothing is left. `timeout` bounds each spell of waiting in which there is nothing to do."""
        try:
            return self._rounds(timeout)
        except (Stopped, KeyboardInterrupt):
            self._progress.stopped()
            raise

    def _rounds(self, timeout: float) -> Result:
        surveyor = self._surveyor
        deadline = time.monotonic() + timeout
        idle_rounds = 0
        surveyor.applying = True
        while True:
            self._progress.looking()
            self._ledger.refresh()
            try:
                survey = surveyor.survey(self._ledger)
            except InputError as error:
                if not self._entries:
                    raise
                return self._refused(error)
            self._store(survey)
            if steps := self._fresh(survey.plan.ready):
                self._perform(steps, survey.hosts)
                deadline = time.monotonic() + timeout
                idle_rounds = 0
            elif survey.plan.ready:
                continue
            elif survey.waiting and time.monotonic() < deadline and not self._hopeless(survey):
                self._progress.waiting(survey.waiting)
                time.sleep(backoff(idle_rounds, _FIRST_PAUSE, _LONGEST_PAUSE, 1.5))
                idle_rounds += 1
                surveyor.prober.forget(())
            else:
                return self._finish(survey)

    def _hopeless(self, survey: Survey) -> bool:
        """Whether to stop waiting, because every component that waits has had a step fail."""
        failed = {step.component for step in self._surveyor.failed}
        return all(it.component in failed and not it.waits_after_failure for it in survey.component_plans if it.waiting)

    def _store(self, survey: Survey) -> None:
        self._lease.check()
        wanted = {target.identity for target in survey.plan.targets}
        # A grant lapses once its target is in no plan, which is known only if every host and cloud has answered.
        if not survey.unseen:
            self._ledger.edit(GRANTS, dict.fromkeys(self._ledger[GRANTS].keys() - wanted, REMOVED))
        self._ledger.begin(survey.plan.ready, self.revision)
        self._ledger.flush()
        surveyor = self._surveyor
        # A change that rolls from host to host would otherwise make a revision for each.
        if surveyor.must_store or not survey.plan.ready or time.monotonic() > self._stored_at + _LONGEST_UNSTORED:
            self._store_learned()
        self._spares.update(survey, self._ledger)

    def _store_learned(self) -> None:
        surveyor = self._surveyor
        self._stored_at = time.monotonic()
        self._unstored = []
        try:
            if any(surveyor.learned.values()):
                self.revision = self._keep(surveyor.learned)
        except InputError as error:
            # They may not fit the old outputs of hosts that are yet to run, and so are tried again with those hosts'.
            fault = error.faults[0]._replace(cure="")
            self._unstored = [f"outputs are kept only on their hosts, until they fit: {fault}"]
        else:
            surveyor.learned = {}
            surveyor.must_store = False

    def _fresh(self, steps: list[Step]) -> list[Step]:
        """The steps to run. If one keeps succeeding and is still needed, it fails, and none runs in this round."""
        stuck = [step for step in steps if self._keeps_being_undone(step)]
        for step in stuck:
            reason = "it is needed again each time that it has been done; find what undoes it"
            self._record(step, Reply("failed", error=reason))
        return [] if stuck else steps

    def _keeps_being_undone(self, step: Step) -> bool:
        limit = _MOST_REPEATS * 10 if step.quiet else _MOST_REPEATS
        return self._repeats.get((step.id, step.quiet), []).count(step.call) >= limit

    def _perform(self, steps: list[Step], hosts: Mapping[str, Host]) -> None:
        batches: dict[str, list[Step]] = {}
        for step in sorted(steps, key=lambda step: not isinstance(step.timing, First)):
            batches.setdefault(step.place, []).append(step)

        def listen(host: str, index: int, reply: Reply | None) -> None:
            step = batches[host][index]
            if reply is None:
                self._progress.began(step)
            else:
                self._record(step, self._surveyor.masker.reply(host, reply))

        requests = {host: list(map(_request, batch)) for host, batch in batches.items()}
        gate = self._progress.may_begin if self._progress.interruptible else None
        self._fleet.run(requests, hosts, listen, gate)
        for host in batches.keys() & self._fleet.lost.keys():
            remote = any(step.call and not step.call.here for step in batches[host])
            if remote and not any(step.host == host for step in self._surveyor.failed):
                self._record(batches[host][0], self._fleet.lost[host])
        # A host that was taken down from outside has no use for its old connection.
        self._fleet.reconnect(step.host for step in steps if step.disrupts and step.call and step.call.here)
        self._surveyor.prober.forget(batches)

    def _record(self, step: Step, reply: Reply) -> None:
        entry = Entry(step, CHANGED if reply.value else UNCHANGED)
        if reply.state == "done" and step.call:
            self._surveyor.done[step.id] = step.call
            self._repeats.setdefault((step.id, step.quiet), []).append(step.call)
        elif reply.state != "skipped":
            failure = LeftRunning if reply.trouble is Trouble.INTERRUPTED else Failure
            entry = Entry(step, FAILED, failure(reply.error), reply.output)
            self._surveyor.failed.append(step)
        if entry.state != UNCHANGED:
            self._entries.append(entry)
        self._progress.ended(entry)

    def _refused(self, error: InputError) -> Result:
        """The result when what was learned does not fit the site. Hosts have been changed by now, so it is
        a failure.
        """
        step = Step(component="", name="", action="commit")
        return Result([*self._entries, Entry(step, FAILED, Failure(str(error)))], [], [])

    def _finish(self, survey: Survey) -> Result:
        surveyor = self._surveyor
        ledger = self._ledger
        lost = {entry.step.place for entry in self._entries if entry.state == FAILED}
        entries = [
            *self._entries,
            *(entry for entry in survey.unseen if entry.step.place not in lost),
            *survey.plan.shown,
        ]
        selection = survey.selection
        covered = [host for host in survey.hosts if selection.covers(host=host)]
        # The journal also names what is no host to reach: a cloud, or a host that has left the site since it failed.
        journalled = [host for host in hosts_among(ledger[JOURNAL]) if selection.covers(host=host)]
        journalled += [place_of("", cloud) for cloud in clouds_among(ledger[JOURNAL]) if selection.covers_cloud(cloud)]
        stepped = [place for _, place, _ in surveyor.done]
        ledger.end([*journalled, *stepped, *surveyor.forgotten], entries, self.revision)
        # Grants end with the run, so that none applies to a later plan that nobody has seen.
        ledger.edit(GRANTS, dict.fromkeys(ledger[GRANTS], REMOVED))
        idle = (ledger[HOSTS].keys() | (covered if surveyor.destroying else ())) - ledger.holders().keys()
        idle = {host for host in idle if host in covered and host not in self._fleet.lost}
        replies = self._fleet.run({host: [_RELEASE] for host in idle}, survey.hosts)
        ledger.edit(HOSTS, {host: REMOVED for host in idle if replies[host][0].state == "done"})
        ledger.flush()
        return Result(entries, survey.waiting, [*survey.warnings, *self._spares.warnings, *self._unstored])


def _request(step: Step) -> Request:
    assert step.call
    doing = f"at {step.component}.{step.name} ({deed(step.action, step.summary)})"
    return Request(step.call, doing, f"{step.component} {step.lane}", writes=True)

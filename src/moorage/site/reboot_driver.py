"""Carrying out a stored rolling reboot. Each decision is stored before it is acted on, so any process can go on."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import Step, StepId
from moorage.engine.reboot_terms import RebootTerms
from moorage.hosts.calls import Reply, Request, host_call
from moorage.hosts.remote.context import release
from moorage.reboots import turns
from moorage.reboots.inspecting import error_of, inspect, reboot_request, upgrade_request
from moorage.reboots.kind import sighting
from moorage.reboots.model import AWAY, KIND, MODE, PREPARING, Rollout, Turn, rollout_in, turn_entries
from moorage.reboots.planning import Inspection, kept_on
from moorage.reboots.remote.boot import boot_id
from moorage.reboots.report import RebootProgress, host_report
from moorage.reboots.settling import put_back
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.survey import Surveyor
from moorage.site.running import Run
from moorage.store.leases import Lease
from moorage.store.table import REMOVED

_SHORTEST_PAUSE = 2.0
_LONGEST_PAUSE = 10.0
_MOST_ORDERS = 3
_TIDYING = 60.0
"""How long the kinds are given to take back what they did for the last hosts, such as setting a flag."""
_RELEASE = Request(host_call(release)(), "releasing it", writes=True)


def terms_of(surveyor: Surveyor) -> list[RebootTerms]:
    return [kind.reboot_terms(*surveyor.seen[kind.name]) for kind, _ in surveyor.planned]


class RebootDriver:
    """One process's share of a rolling reboot. It needs the lease on applying, and applies nothing else."""

    def __init__(self, run: Run, lease: Lease, progress: RebootProgress) -> None:
        self._store = run.changer.workspace.store
        self._fleet = run.fleet
        self._surveyor = run.surveyor
        self._options = run.options
        self._context = run.survey.context
        self._lease = lease
        self._progress = progress
        self._rollout = self._stored()
        self._upgraded: set[str] = set()
        self._orders: dict[str, int] = {}
        """By host, how often it has been told to reboot."""
        self._started: set[StepId] = set()
        self._waiting_since: float | None = None
        self._pause = _SHORTEST_PAUSE
        """A wait rests for as long as the last look took, so that it does not keep a large site busy."""
        self._trouble = ""
        """Why the last of the kinds' steps failed."""
        self.gave_up = ""
        self.warnings: list[str] = []

    def drive(self) -> None:
        """Go on until every host is done, one has failed, a wait is too long, or a person halts it."""
        self._look_again(everywhere=True)
        while True:
            steps = self._look()
            if steps and self._take(steps):
                continue
            rollout = self._rollout
            halted = bool(rollout.halt or rollout.at("failed") or self.gave_up)
            if rollout.at(*AWAY):
                self._await_return()
            elif preparing := rollout.at(*PREPARING):
                self._prepare(preparing, halted=halted)
            elif rollout.at("waiting") and not halted:
                self._write(turns.next_batch(rollout, self._options.parallel, time.time()))
                self._look_again(everywhere=True)
            elif not steps or not self._await_tidying(steps):
                break
        self._release()

    # Looking

    def _stored(self) -> Rollout:
        return rollout_in(self._store.ledger(KIND).whole())

    def _look(self) -> list[Step]:
        """Survey the site, store what that means for the reboot, and give the steps that the kinds need for it."""
        surveyor = self._surveyor
        ledger = Ledger(self._store)
        before = dict(ledger.sections)
        ledger.edit(KIND, {MODE: "driving"})
        began = time.monotonic()
        self._context = surveyor.survey(ledger).context
        self._pause = min(max(time.monotonic() - began, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        edits = {}
        for kind, _ in surveyor.planned:
            old = kind.reboot_entries(before.get(kind.name, {}))
            new = kind.reboot_entries(ledger[kind.name])
            changed = {key: entry for key, entry in new.items() if old.get(key) != entry}
            edits[kind.name] = changed | dict.fromkeys(old.keys() - new.keys(), REMOVED)
        self._lease.check()
        self._store.record(edits)
        self._refresh()
        return [step for kind, its in surveyor.planned for step in kind.reboot_steps(surveyor.seen[kind.name][0], its)]

    def _look_again(self, *, everywhere: bool) -> None:
        """Forget what was seen of the hosts that are away or, before a host goes down, of all."""
        away = self._rollout.at(*AWAY)
        lost = self._fleet.lost.keys() if everywhere else self._fleet.lost.keys() & away.keys()
        self._fleet.reconnect({*lost, *self._rollout.at("rebooting")})
        self._surveyor.prober.forget(None if everywhere else away.keys())

    def _refresh(self) -> None:
        before = self._rollout.turns
        self._rollout = self._stored()
        for host, turn in self._rollout.turns.items():
            if host not in before or before[host].stage != turn.stage:
                self._waiting_since = None
                self._progress.changed(host_report(host, turn))

    def _write(self, changed: Mapping[str, Turn]) -> None:
        self._lease.check()
        self._store.record({KIND: turn_entries(changed)})
        self._refresh()

    def _error_of(self, host: str, reply: Reply) -> str:
        return error_of(self._surveyor.masker.reply(host, reply))

    # The kinds' steps

    def _take(self, steps: list[Step]) -> bool:
        """Take those that are ready, and say whether that has changed anything."""
        batches: dict[str, list[Step]] = {}
        for step in filter(self._is_due, steps):
            batches.setdefault(step.host, []).append(step)
        requests = {
            host: [Request(it.call, f"at {it.component}.{it.name}", writes=True) for it in batch if it.call]
            for host, batch in batches.items()
        }
        succeeded = False
        for host, replies in self._fleet.run(requests, self._context.hosts).items():
            for step, reply in zip(batches[host], replies, strict=True):
                self._started.add(step.id)
                if reply.state == "done":
                    succeeded = True
                    self._trouble = ""
                    self._progress.took(step)
                else:
                    self._trouble = f"{step.component}.{step.name} failed: {self._error_of(host, reply)}"
        self._surveyor.prober.forget(batches.keys())
        return succeeded and self._has_time(self._options.timeout)

    def _is_due(self, step: Step) -> bool:
        if not step.call or not step.unhindered or step.destroys:
            return False
        if step.action != "start":
            return True
        # A service gets one start, once its host has started all that it starts by itself.
        boot = sighting(step.host, *self._surveyor.seen[KIND]).boot
        return step.id not in self._started and boot is not None and boot.finished

    # Waiting

    def _has_time(self, allowed: float) -> bool:
        """Whether less than this has passed since the first wait after a host last changed its stage."""
        if self._waiting_since is None:
            self._waiting_since = time.monotonic()
        return time.monotonic() - self._waiting_since < allowed

    def _wait(self, reasons: list[str], *, everywhere: bool) -> None:
        self._progress.waiting([*reasons, self._trouble] if self._trouble else reasons)
        time.sleep(self._pause)
        self._look_again(everywhere=everywhere)

    def _await_return(self) -> None:
        """The turns have deadlines of their own, by which the next looks end this wait."""
        plans = (plan for kind, its in self._surveyor.planned if kind.name == KIND for plan in its)
        self._wait([reason for plan in plans for reason in plan.waiting], everywhere=False)

    def _await_tidying(self, steps: list[Step]) -> bool:
        left = listing(f"{step.action} {step.name}" for step in steps)
        if not self._has_time(min(_TIDYING, self._options.timeout)):
            cause = self._trouble or str(steps[0].waits or steps[0].blocked or "it has no effect")
            self.warnings.append(f"this is left for the next `moorage apply`: {left} ({cause})")
            return False
        self._wait([f"to {left}"], everywhere=True)
        return True

    # Taking hosts down

    def _prepare(self, batch: dict[str, Turn], *, halted: bool) -> None:
        if halted:
            self._write({host: put_back(turn) for host, turn in batch.items()})
            return
        if gone := batch.keys() - self._context.views.hosts.keys():
            self._write(dict.fromkeys(gone, Turn(stage="skipped", note="the site no longer has it")))
            return
        terms = terms_of(self._surveyor)
        if not (cause := turns.why_not_yet(batch, self._context, terms)):
            self._act(batch, terms)
            # Whatever is decided next rests on a new look.
            self._look_again(everywhere=bool(self._rollout.at(*PREPARING)))
        elif self._has_time(self._options.timeout):
            self._wait([cause], everywhere=True)
        else:
            self.gave_up = f"no safe moment came in {self._options.timeout:g} s: {self._trouble or cause}"

    def _act(self, batch: dict[str, Turn], terms: list[RebootTerms]) -> None:
        assert self._rollout.request
        choice = self._rollout.request.choice
        upgrading = choice.upgrade and not self._upgraded.issuperset(batch)
        seen = inspect(self._fleet, self._context.hosts, batch, need=choice.if_needed and not upgrading)
        now = time.time()
        deadline = now + self._options.timeout
        checked = {host: turns.checked(turn, seen[host], boot_id(), now, deadline) for host, turn in batch.items()}
        if any(turn.stage not in PREPARING for turn in checked.values()):
            self._write(checked)
        elif upgrading:
            self._upgrade(checked, terms)
        else:
            self._reboot(checked, seen, deadline, if_needed=choice.if_needed)

    def _upgrade(self, batch: dict[str, Turn], terms: list[RebootTerms]) -> None:
        batch = {host: replace(turn, stage="upgrading") for host, turn in batch.items()}
        self._write(batch)
        requests = {host: [upgrade_request(kept_on(host, terms))] for host in batch}
        ended = {}
        for host, (reply,) in self._fleet.run(requests, self._context.hosts).items():
            if reply.state == "done":
                self._upgraded.add(host)
                earlier = batch[host].packages if batch[host].upgraded else {}
                ended[host] = replace(batch[host], packages=earlier | reply.value, upgraded=True)
            else:
                ended[host] = turns.failed(batch[host], self._error_of(host, reply), time.time())
        self._write(ended)
        self._waiting_since = None

    def _reboot(self, batch: dict[str, Turn], seen: dict[str, Inspection], deadline: float, *, if_needed: bool) -> None:
        going = {}
        for host, turn in batch.items():
            boot = seen[host].boot
            self._orders[host] = self._orders.get(host, 0) + 1
            if self._orders[host] > _MOST_ORDERS:
                going[host] = turns.failed(turn, "it was told to reboot, and does not", time.time())
            elif boot and (seen[host].need or not if_needed):
                going[host] = replace(turn, stage="rebooting", boot=boot.id, note=seen[host].need, deadline=deadline)
            else:
                going[host] = replace(turn, stage="returning", note="it needs no reboot", deadline=deadline)
        self._write(going)
        requests = {
            host: [reboot_request(turn.boot, boot_id())] for host, turn in self._rollout.at("rebooting").items()
        }
        # A host that goes down may well lose its answer, so only a refusal counts.
        for host, (reply,) in self._fleet.run(requests, self._context.hosts).items():
            if reply.state == "failed":
                self._write({host: turns.failed(going[host], self._error_of(host, reply), time.time())})

    def _release(self) -> None:
        """Leave no claim on a host that holds nothing of the site."""
        idle = (self._orders.keys() | self._upgraded) - self._context.held.keys() - self._fleet.lost.keys()
        self._fleet.run({host: [_RELEASE] for host in idle}, self._context.hosts)

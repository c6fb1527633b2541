"""Beginning, resuming, pausing and showing a rolling reboot."""

import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from moorage.base.errors import Fault, InputError, Stale, refusal, suggest
from moorage.engine.registry import kinds_among
from moorage.hosts.calls import Claim
from moorage.reboots import turns
from moorage.reboots.inspecting import inspect, with_previews
from moorage.reboots.model import (
    HALT,
    KIND,
    MODE,
    REQUEST,
    Choice,
    Halt,
    RebootRequest,
    Rollout,
    Turn,
    rollout_in,
    stored,
    turn_entries,
)
from moorage.reboots.planning import Planned, Scene, kept_on, planned, why_left_out, why_unfit
from moorage.reboots.remote.boot import boot_id
from moorage.reboots.report import RebootProgress, report, state_of
from moorage.results.reboots import RebootReport
from moorage.site.changing import Changer
from moorage.site.options import RunOptions, run_options
from moorage.site.reboot_driver import RebootDriver, terms_of
from moorage.site.running import Run, opening_run, refuse_wrong_store
from moorage.site.workspace import Workspace
from moorage.store.leases import Busy, holder
from moorage.store.store import Store
from moorage.store.table import REMOVED
from moorage.views.stored import Views

_DEFAULTS = RunOptions()


class RebootOptions(NamedTuple):
    hosts: Collection[str] = ()
    labels: Collection[str] = ()
    skip: Collection[str] = ()
    upgrade: bool = False
    if_needed: bool = False
    allow_downtime: bool = False
    resume: bool = False
    """Go on with the unfinished reboot, whatever it was asked for, and never begin one."""
    dry_run: bool = False
    parallel: int = _DEFAULTS.parallel
    patience: float = _DEFAULTS.patience
    timeout: float = _DEFAULTS.timeout
    """How long a host may take to come back healthy, and how long a safe moment is waited for."""
    confirm: Callable[[RebootReport], bool] | None = None
    progress: RebootProgress = RebootProgress()

    @property
    def choice(self) -> Choice:
        hosts = tuple(sorted(set(self.hosts)))
        return Choice(hosts, tuple(sorted(set(self.labels))), self.upgrade, self.if_needed, self.allow_downtime)

    @property
    def reaching(self) -> RunOptions:
        """The looks cover the whole site, since it is the other hosts that make a reboot safe."""
        return run_options({"parallel": self.parallel, "patience": self.patience, "timeout": self.timeout})


def reboot_options(given: dict[str, Any]) -> RebootOptions:
    """Check a caller's options. A single name may stand for a list of one."""
    for name in given.keys() - RebootOptions._fields:
        raise refusal(f"there is no option '{name}'", suggest(name, RebootOptions._fields))
    lists: dict[str, Any] = {name: [value] for name, value in given.items() if isinstance(value, str)}
    return RebootOptions(**given | lists)


def _section(store: Store) -> dict[str, Any]:
    return dict(store.ledger(KIND).whole())


def _rollout(store: Store, section: dict[str, Any]) -> Rollout:
    others = kinds_among(set(store.root().ledger) - {KIND}) if section else []
    untidy = any(kind.reboot_entries(store.ledger(kind.name).whole()) for kind in others)
    return replace(rollout_in(section), untidy=untidy)


def _is_driven(store: Store, rollout: Rollout) -> bool:
    return rollout.request is not None and holder(store.driver, "apply") == rollout.request.driver


def status(store: Store, warnings: Collection[str] = ()) -> RebootReport:
    rollout = _rollout(store, _section(store))
    return report(rollout, state_of(rollout, driven=_is_driven(store, rollout)), list(warnings))


def reboot(workspace: Workspace, options: RebootOptions) -> RebootReport:
    store = workspace.store
    views = Views.of(workspace.committed())
    section = _section(store)
    rollout = _rollout(store, section)
    if options.resume and options.choice != Choice():
        raise refusal("a reboot is resumed as it was begun", "with --resume, give no hosts, labels or other choices")
    chosen = _chosen(views, options, rollout)
    if rollout.request and _is_driven(store, rollout):
        raise Busy(f"{rollout.request.driver} is running; see it with `moorage reboot --status`")
    try:
        if not rollout.is_over:
            return _resume(workspace, section, options)
        if rollout.request and not options.dry_run and turns.repeats_it(options.choice, rollout, time.time()):
            store.record(
                {KIND: {REQUEST: stored(replace(rollout.request, driver=""))}}, {KIND: {REQUEST: section[REQUEST]}}
            )
            return status(store, ["this reboot was cut off, and has ended since; run it again to begin another"])
        if options.resume:
            return status(store, ["there is no reboot to resume"])
        return _begin(workspace, section, chosen, options)
    except KeyboardInterrupt:
        if (paused := _pause_on_interrupt(workspace, options)) and paused.state == "done":
            # To run the command again, as the interrupt advises, would begin another reboot.
            return paused
        raise


def _chosen(views: Views, options: RebootOptions, rollout: Rollout) -> list[str]:
    hosts = dict(views.hosts.items())
    labels = {label for host in hosts.values() for label in host.labels}
    for name in sorted({*options.hosts, *(name for name in options.skip if name not in rollout.turns)} - hosts.keys()):
        raise refusal(f"there is no host '{name}'", suggest(name, hosts))
    for label in sorted(set(options.labels) - labels):
        raise refusal(f"there is no label '{label}'", suggest(label, labels))
    if not options.hosts and not options.labels:
        return sorted(hosts)
    labelled = (name for name, host in hosts.items() if not set(options.labels).isdisjoint(host.labels))
    return sorted({*options.hosts, *labelled})


def _begin(workspace: Workspace, section: dict[str, Any], chosen: list[str], options: RebootOptions) -> RebootReport:
    hosts = [name for name in chosen if name not in options.skip]
    cleared = dict.fromkeys(section, REMOVED)
    asking = cleared | turn_entries(dict.fromkeys(hosts, Turn())) | {MODE: "asking"}
    with opening_run(Changer(workspace), workspace.committed(), options.reaching, edits={KIND: asking}) as run:
        plan = _planned(run, hosts, options)
        if plan.faults:
            raise InputError(*plan.faults)
        skipped = {name: Turn(stage="skipped", note=turns.SKIPPED) for name in chosen if name in options.skip}
        request = RebootRequest(options.choice, workspace.author, time.time(), tuple(plan.limits))
        rollout = Rollout(request, plan.turns | skipped)
        if not rollout.at("waiting"):
            return report(rollout, "done", plan.warnings)
        if not _approved(shown := report(rollout, "planned", plan.warnings), options):
            return shown
        warnings = _drive(run, section, cleared | turn_entries(rollout.turns), request, options)
    return status(workspace.store, [*plan.warnings, *warnings])


def _planned(run: Run, hosts: list[str], options: RebootOptions) -> Planned:
    context = run.survey.context
    scene = Scene(context, terms_of(run.surveyor), {}, boot_id())
    reached = [name for name in hosts if not why_left_out(name, scene)]
    scene = scene._replace(inspections=inspect(run.fleet, context.hosts, reached, need=options.if_needed))
    if options.upgrade:
        fit = (name for name in reached if not why_left_out(name, scene) and not why_unfit(scene.inspections[name]))
        kept = {name: kept_on(name, scene.terms) for name in fit}
        previewed = with_previews(run.fleet, context.hosts, scene.inspections, kept, run.surveyor.masker.reply)
        scene = scene._replace(inspections=previewed)
    return planned(options.choice, hosts, scene, options.parallel)


def _approved(plan: RebootReport, options: RebootOptions) -> bool:
    if options.dry_run:
        return False
    options.progress.planned(plan)
    if options.confirm and not options.confirm(plan):
        raise refusal("nothing was changed")
    return True


def _resume(workspace: Workspace, section: dict[str, Any], options: RebootOptions) -> RebootReport:
    rollout = rollout_in(section)
    assert rollout.request
    if not options.resume and (options.choice != rollout.request.choice or rollout.stopped):
        cure = "finish it with `moorage reboot --resume`, or end it with `moorage reboot --stop`"
        raise refusal(f"the reboot that {rollout.request.author} began is unfinished", cure)

    def resumed() -> dict[str, Turn]:
        return turns.resumed(rollout, options.skip, time.time() + options.timeout)

    shown = report(replace(rollout, turns=rollout.turns | resumed()), "planned")
    if not _approved(shown, options):
        return shown
    with _opening(workspace, options) as run:
        edits = turn_entries(resumed()) | ({} if rollout.stopped else {HALT: REMOVED})
        warnings = _drive(run, section, edits, rollout.request, options)
    return status(workspace.store, warnings)


def _opening(workspace: Workspace, options: RebootOptions) -> AbstractContextManager[Run]:
    return opening_run(Changer(workspace), workspace.committed(), options.reaching, edits={KIND: {MODE: "driving"}})


def _drive(
    run: Run, section: dict[str, Any], edits: dict[str, Any], request: RebootRequest, options: RebootOptions
) -> list[str]:
    """Store the edits, which were made from `section`, and carry the reboot out. Returns the warnings."""
    refuse_wrong_store(run)
    workspace = run.changer.workspace
    store = workspace.store
    request = replace(request, driver=f"the reboot by {workspace.author}", reason="")
    with store.applying(request.driver) as lease:
        # A server may have followed a host further meanwhile, but no other person may have acted.
        if any(_section(store).get(key) != section.get(key) for key in (REQUEST, HALT)):
            raise Stale(Fault(None, "somebody else has begun, resumed or halted a reboot meanwhile", "run this again"))
        store.record({KIND: edits | {REQUEST: stored(request)}})
        run.fleet.claim = Claim(store.root().id, lease.fence)
        driver = RebootDriver(run, lease, options.progress)
        driver.drive()
        store.record({KIND: {REQUEST: stored(replace(request, driver="", reason=driver.gave_up))}})
    return driver.warnings


def halt(workspace: Workspace, how: Literal["pause", "stop"], options: RebootOptions) -> RebootReport:
    """Begin no further host. If the reboot's process has died, this one sees the hosts that are down back."""
    store = workspace.store
    rollout = _rollout(store, _section(store))
    if rollout.is_over and rollout.is_at_rest:
        return status(store, [f"there is no reboot to {how}"])
    if not rollout.stopped:
        store.record({KIND: {HALT: stored(Halt(how, workspace.author))}})
    # On a server, the reconciler does that.
    return status(store, [] if workspace.server else _settle(workspace, options))


def _settle(workspace: Workspace, options: RebootOptions) -> list[str]:
    """Follow the hosts of a halted reboot until none is down, unless another process is at work."""
    section = _section(workspace.store)
    rollout = _rollout(workspace.store, section)
    if not rollout.request or rollout.is_at_rest or holder(workspace.store.driver, "apply"):
        return []
    with suppress(Busy), _opening(workspace, options) as run:
        edits = turn_entries(turns.taken_over(rollout, time.time() + options.timeout))
        return _drive(run, section, edits, rollout.request, options)
    return []


def _pause_on_interrupt(workspace: Workspace, options: RebootOptions) -> RebootReport | None:
    """Ctrl-C pauses a reboot that has begun, so that no host is left down or flagged."""
    rollout = _rollout(workspace.store, _section(workspace.store))
    if rollout.is_over or not rollout.request or not rollout.request.driver or _is_driven(workspace.store, rollout):
        return None
    options.progress.interrupted()
    return halt(workspace, "pause", options)

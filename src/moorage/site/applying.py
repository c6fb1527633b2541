"""Planning, applying, looking at and destroying a site."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import Fault, InputError, Stale, listing, refusal
from moorage.engine.commit import Edit, expect
from moorage.engine.health import overall
from moorage.engine.protocol import Target
from moorage.engine.schedule import BLOCKED, CHANGED, DEFERRED, FAILED, READY
from moorage.reconcile.converge import Result
from moorage.results.runs import Applied, ShownPlan, SiteStatus, StatusItem
from moorage.site import health, holds
from moorage.site.changing import Changer
from moorage.site.files import from_files, preview, read_files
from moorage.site.options import RunOptions
from moorage.site.running import Run, as_plan, converge, opening_run, refuse_wrong_store
from moorage.site.workspace import Workspace
from moorage.store.intent import FILES, Intent
from moorage.store.revision import Revision
from moorage.store.sections import GRANTS
from moorage.views.stored import FACTS, LOGIN, Views


class _Wanted(NamedTuple):
    edit: Edit | None
    """What is to be committed first, if anything."""
    head: int
    revision: Revision


def plan(workspace: Workspace, options: RunOptions, revision: int | None) -> ShownPlan:
    changer = Changer(workspace)
    with opening_run(changer, _wanted(changer, revision, None).revision, options) as run:
        if revision is None and run.survey.faults:
            raise InputError(*run.survey.faults)
        return as_plan(run, run.survey)


def _wanted(changer: Changer, number: int | None, if_revision: int | None) -> _Wanted:
    edit = read_files(changer) if number is None else None
    head = expect(changer.workspace.store.revision(), if_revision)
    if edit is None:
        if number == 0:
            raise refusal("revision 0 is the empty site", "choose a later one, or run `moorage destroy`")
        return _Wanted(None, head.number, changer.workspace.committed(number))
    edit, outcome = preview(changer, head, edit)
    return _Wanted(edit, head.number, outcome.revision)


def apply(
    workspace: Workspace, options: RunOptions, revision: int | None, if_revision: int | None, expected: str | None
) -> Applied:
    changer = Changer(workspace)
    edit, head, wanted = _wanted(changer, revision, if_revision)
    with opening_run(changer, wanted, options) as run:
        if edit and run.survey.faults:
            raise InputError(*run.survey.faults)
        if expected is not None and (found := as_plan(run, run.survey).hash) != expected:
            raise Stale(
                Fault(
                    None,
                    f"the plan is now {found}, not {expected or 'an empty hash'}",
                    "review it again with `moorage plan`",
                )
            )
        grants = _grants(run.survey.plan.targets, options.allow_destroy)
        asked = _approve(run, grants)

        narrowed = options.hosts or options.labels or options.components or options.failed

        def commit() -> Revision:
            # What was reviewed or granted stands only for the revision that it was planned on.
            pinned = head if asked or grants or expected is not None else if_revision
            if edit is None:
                expect(workspace.store.revision(), pinned)
                if not narrowed:
                    holds.applied(workspace.store, wanted.number)
                return wanted
            facts = edit.outputs.get(FACTS, {}) | run.surveyor.learned.get(FACTS, {})
            informed = replace(edit, outputs={FACTS: facts} if facts else {})
            made = changer.store(lambda old: from_files(changer, old, informed, "all"), "apply", pinned)
            if not narrowed:
                holds.applied(workspace.store, made.number)
            elif made.number != made.old.number:
                holds.place(workspace.store, made.number, holds.NARROWED)
            return replace(made.outcome.revision, number=made.number)

        return as_result(*converge(run, commit, grants, stale=asked))


def destroy(workspace: Workspace, options: RunOptions) -> Applied:
    head = workspace.store.revision()
    name = Views.of(head).site_name
    logins = {kind: table for kind, table in head.outputs.items() if kind.startswith(LOGIN)}
    named = Intent().replaced(FILES, "site", {"name": name}, None, str)
    nothing = Revision(number=head.number, intent=named, outputs=logins)
    if not head.number:
        unused = f"nothing has been committed to {workspace.store.driver.name}, so is this the site's directory?"
        return as_result(0, Result([], [], [unused]))
    with opening_run(Changer(workspace), nothing, options, destroying=True) as run:
        targets = run.survey.plan.targets
        grants = [target for target in targets if not target.data] + _grants(targets, options.allow_destroy)

        def begin() -> Revision:
            # A server would build it all again.
            holds.place(workspace.store, workspace.store.root().head, holds.DESTROYED)
            return nothing

        return as_result(*converge(run, begin, grants, stale=_approve(run, grants)))


def _grants(targets: list[Target], allowed: bool | Collection[str]) -> list[Target]:
    if isinstance(allowed, bool):
        return targets if allowed else []
    names = {target.name for target in targets}
    for name in set(allowed) - names:
        raise refusal(f"the plan does not destroy '{name}'", f"it destroys {listing(sorted(names)) or 'nothing'}")
    return [target for target in targets if target.name in allowed]


def _approve(run: Run, grants: list[Target]) -> bool:
    """Show the plan, and say whether a person was asked, in which case time has passed."""
    refuse_wrong_store(run)
    run.ledger.edit(GRANTS, {target.identity: target.name for target in grants})
    survey = run.surveyor.survey(run.ledger) if grants else run.survey
    shown = as_plan(run, survey)
    run.options.progress.planned(shown)
    work = survey.provisional or any(entry.state in (READY, DEFERRED) for entry in survey.plan.shown)
    if not run.options.confirm or not work:
        return False
    if not run.options.confirm(shown):
        raise refusal("nothing was changed")
    return True


def as_result(revision: int, result: Result) -> Applied:
    def count(*states: str) -> int:
        return len({entry.step.id for entry in result.entries if entry.state in states})

    return Applied(
        revision=revision,
        changed=count(CHANGED),
        failed=count(FAILED),
        blocked=count(BLOCKED),
        deferred=count(DEFERRED),
        steps=[entry.shown() for entry in result.entries],
        waiting=result.waiting,
        warnings=result.warnings,
    )


def status(workspace: Workspace, options: RunOptions) -> SiteStatus:
    head = workspace.committed()
    with opening_run(Changer(workspace), head, options) as run:
        survey = run.survey
        checks = health.checks(run)
        return SiteStatus(
            revision=head.number,
            drifted=len({entry.step.id for entry in survey.plan.shown}),
            items_=[
                StatusItem(component=it.component, host=it.host, name=it.name, state=it.state, detail=it.detail)
                for component_plan in survey.component_plans
                for it in component_plan.items
            ],
            unreachable={entry.step.place: entry.reason for entry in survey.unseen},
            health=overall(checks),
            checks=checks,
            waiting=survey.waiting,
            warnings=survey.warnings,
        )

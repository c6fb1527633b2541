"""Planning, applying, looking at and destroying a site."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from moorage.base.errors import InputError, listing, refusal, suggest
from moorage.base.values import Secret
from moorage.engine.commit import Edit, expect
from moorage.engine.facts import Facts
from moorage.engine.protocol import Selection, Target
from moorage.engine.schedule import BLOCKED, CHANGED, DEFERRED, FAILED, READY, Entry
from moorage.hosts.calls import Claim
from moorage.hosts.fleet import Fleet
from moorage.reconcile.converge import Result, Run
from moorage.reconcile.records import GRANTS, HOSTS, JOURNAL, Ledger
from moorage.reconcile.survey import Outputs, Survey, Surveyor
from moorage.site.advice import hiding_overrides
from moorage.site.changing import Changer
from moorage.site.files import from_files, preview, read_files
from moorage.site.options import RunOptions
from moorage.site.workspace import Json, Workspace
from moorage.store.intent import FILES, LAYERS, Intent
from moorage.store.revision import Revision
from moorage.tasks.jobs import works_of
from moorage.views.precedence import value_keys, value_kind
from moorage.views.records import FACTS
from moorage.views.stored import Views


class _Scene(NamedTuple):
    """A first look at the hosts, with the connections still open."""

    changer: Changer
    options: RunOptions
    fleet: Fleet
    surveyor: Surveyor
    ledger: Ledger
    survey: Survey
    fence: int


@contextmanager
def _scene(changer: Changer, revision: Revision, options: RunOptions, *, destroying: bool = False) -> Iterator[_Scene]:
    workspace, views = changer.workspace, Views.of(revision)
    root, ledger = workspace.store.root(), Ledger(workspace.store)
    kinds = [Facts(), *workspace.kinds(revision.intent, frozenset(name for name in ledger.sections if ledger[name]))]
    selection = _selection(views, ledger, options)

    def learn(known: Revision, outputs: Outputs) -> Revision:
        return changer.prepare(known, Edit(outputs=outputs), "secrets").revision

    site = views.site_name or workspace.path.resolve().name
    with Fleet(site, workspace.path, parallel=options.parallel, patience=options.patience) as fleet:
        fleet.claim = Claim(root.id, 0, options.accept_store)
        surveyor = Surveyor(kinds, fleet, learn, selection, destroying=destroying)
        surveyor.forgotten = _forgotten(views, ledger, options.forget)
        surveyor.start(revision)
        yield _Scene(changer, options, fleet, surveyor, ledger, surveyor.survey(ledger), root.fence)


def _selection(views: Views, ledger: Ledger, options: RunOptions) -> Selection:
    known = views.hosts.keys() | ledger[HOSTS].keys()
    labels = {label for host in views.hosts.whole().values() for label in host.labels}
    components = {name for name, template in views.templates.items() if not template.internal} | ledger["tasks"].keys()
    for what, names, there in (
        ("host", options.hosts, known),
        ("label", options.labels, labels),
        ("component", options.components, components),
    ):
        for name in set(names) - there:
            raise refusal(f"there is no {what} '{name}'", suggest(name, there))
    hosts = None
    if options.hosts or options.labels:
        labelled = (name for name, host in views.hosts.items() if not set(options.labels).isdisjoint(host.labels))
        hosts = frozenset((*options.hosts, *labelled))
    if options.failed:
        hosts = frozenset(host for host in ledger[JOURNAL] if hosts is None or host in hosts)
    needed, works = list(options.components), works_of(views) if options.components else {}
    for name in needed:
        needed += [other for other in (works[name].after if name in works else ()) if other not in needed]
    return Selection(hosts, frozenset(needed) or None, frozenset(needed).difference(options.components))


def _forgotten(views: Views, ledger: Ledger, names: Collection[str]) -> Collection[str]:
    for name in names:
        if name in views.hosts:
            raise refusal(f"the host '{name}' is still declared", "remove it from the files before you forget it")
        if name not in ledger[HOSTS]:
            raise refusal(f"nothing was applied to a host '{name}'", suggest(name, ledger[HOSTS]))
    return names


def _as_plan(scene: _Scene, survey: Survey) -> Json:
    revision = scene.surveyor.revision
    return {
        "hash": survey.plan.hash(_stored_secrets(revision.intent)),
        "steps": [entry.as_json() for entry in (*survey.unseen, *survey.plan.shown)],
        "waiting": survey.waiting,
        "overrides": hiding_overrides(Views.of(revision)),
        "warnings": [*map(str, scene.changer.warnings), *survey.warnings],
    }


def _stored_secrets(intent: Intent) -> str:
    """Stands for the secrets that were set, in their encrypted form, which gives nothing away."""
    tables = (intent.declared(layer, value_kind(key)) for layer in LAYERS[1:] for key in value_keys(intent, layer))
    tokens = sorted(value.token for table in tables for value in table.values() if type(value) is Secret)
    return hashlib.sha256(b"".join(tokens)).hexdigest()


def plan(workspace: Workspace, options: RunOptions, revision: int | None) -> Json:
    changer = Changer(workspace)
    with _scene(changer, _wanted(changer, revision, None)[2], options) as scene:
        return _as_plan(scene, scene.survey)


def _wanted(changer: Changer, number: int | None, if_revision: int | None) -> tuple[Edit | None, int, Revision]:
    """What to commit, if anything; the newest revision's number; and what is to be converged on."""
    edit = read_files(changer) if number is None else None
    head = expect(changer.workspace.store.revision(), if_revision)
    if edit is None:
        if number == 0:
            raise refusal("revision 0 is the empty site", "choose a later one, or run `moorage destroy`")
        return None, head.number, changer.workspace.committed(number)
    edit, outcome = preview(changer, head, edit)
    return edit, head.number, outcome.revision


def apply(
    workspace: Workspace, options: RunOptions, revision: int | None, if_revision: int | None, expected: str | None
) -> Json:
    changer = Changer(workspace)
    edit, head, wanted = _wanted(changer, revision, if_revision)
    with _scene(changer, wanted, options) as scene:
        if expected is not None and (found := _as_plan(scene, scene.survey)["hash"]) != expected:
            raise refusal(f"the plan is now {found}, not {expected}", "review it again with `moorage plan`")
        grants = _grants(scene.survey.plan.targets, options.allow_destroy)
        asked = _approve(scene, grants)

        def commit() -> Revision:
            if edit is None:
                return wanted
            facts = edit.outputs.get(FACTS, {}) | scene.surveyor.learned.get(FACTS, {})
            informed = replace(edit, outputs={FACTS: facts} if facts else {})
            # What was reviewed or granted stands only for the revision that it was planned on.
            pinned = head if asked or grants or expected is not None else if_revision
            made = changer.store(lambda old: from_files(changer, old, informed, "all"), "apply", pinned)
            return replace(made.outcome.revision, number=made.number)

        return _converge(scene, commit, grants, stale=asked)


def destroy(workspace: Workspace, options: RunOptions) -> Json:
    head = workspace.store.revision()
    name = Views.of(head).site_name
    nothing = Revision(number=head.number, intent=Intent().replaced(FILES, "site", {"name": name}, None, str))
    if not head.number:
        return _as_result(0, Result([], [], []))
    with _scene(Changer(workspace), nothing, options, destroying=True) as scene:
        targets = scene.survey.plan.targets
        grants = [target for target in targets if not target.data] + _grants(targets, options.allow_destroy)
        return _converge(scene, lambda: nothing, grants, stale=_approve(scene, grants))


def _grants(targets: list[Target], allowed: bool | Collection[str]) -> list[Target]:
    if isinstance(allowed, bool):
        return targets if allowed else []
    names = {target.name for target in targets}
    for name in set(allowed) - names:
        raise refusal(f"the plan does not destroy '{name}'", f"it destroys {listing(sorted(names)) or 'nothing'}")
    return [target for target in targets if target.name in allowed]


def _approve(scene: _Scene, grants: list[Target]) -> bool:
    """Show the plan, and say whether a person was asked, in which case time has passed."""
    scene.ledger.edit(GRANTS, {target.identity: target.name for target in grants})
    survey = scene.surveyor.survey(scene.ledger) if grants else scene.survey
    shown = _as_plan(scene, survey)
    scene.options.progress.planned(shown)
    work = survey.provisional or any(entry.state in (READY, DEFERRED) for entry in survey.plan.shown)
    if not scene.options.confirm or not work:
        return False
    if not scene.options.confirm(shown):
        raise refusal("nothing was changed")
    return True


def _converge(scene: _Scene, commit: Callable[[], Revision], grants: list[Target], *, stale: bool) -> Json:
    changer, options, fleet, surveyor = scene[:4]
    store = changer.workspace.store

    def keep(learned: Outputs) -> int:
        # A later revision may have no place for them. They stay on the hosts, and its own apply will tell.
        with suppress(InputError):
            return changer.store(lambda old: changer.prepare(old, Edit(outputs=learned)), "learn outputs").number
        return surveyor.revision.number

    overtaken = store.root().fence != scene.fence
    with store.applying(changer.workspace.author) as lease:
        surveyor.start(commit())
        fleet.claim = Claim(store.root().id, lease.fence, options.accept_store)
        if stale or overtaken or fleet.contended or options.accept_store:
            surveyor.eyes.forget(None)
        ledger = Ledger(store)
        ledger.edit(GRANTS, {target.identity: target.name for target in grants})
        run = Run(surveyor, ledger, fleet, lease, keep, options.progress)
        result = run.converge(options.timeout)
        store.remember(surveyor.eyes.kept)
    return _as_result(run.revision, result)


def _as_result(revision: int, result: Result) -> Json:
    def count(*states: str) -> int:
        return len({entry.step.id for entry in result.entries if entry.state in states})

    counts = {
        "changed": count(CHANGED),
        "failed": count(FAILED),
        "blocked": count(BLOCKED),
        "deferred": count(DEFERRED),
    }
    steps = list(map(Entry.as_json, result.entries))
    return {"revision": revision} | counts | {"steps": steps, "waiting": result.waiting, "warnings": result.warnings}


def status(workspace: Workspace, options: RunOptions) -> Json:
    head = workspace.committed()
    with _scene(Changer(workspace), head, options) as scene:
        survey = scene.survey
        return {
            "revision": head.number,
            "drifted": len({entry.step.id for entry in survey.plan.shown}),
            "items": msgspec.to_builtins([item for outlook in survey.outlooks for item in outlook.items]),
            "unreachable": {entry.step.host: entry.reason for entry in survey.unseen},
            "waiting": survey.waiting,
            "warnings": survey.warnings,
        }

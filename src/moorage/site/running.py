"""Looking at the hosts for a revision, and bringing them to it."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from moorage.base.errors import MoorageError, listing, refusal, suggest
from moorage.base.values import Secret
from moorage.engine.commit import Edit
from moorage.engine.facts import Facts
from moorage.engine.kind import Kind
from moorage.engine.lost_values import LOST, LostValues
from moorage.engine.protocol import Selection, Target, clouds_among, hosts_among, place_of
from moorage.hosts.calls import Claim, Trouble
from moorage.hosts.fleet import Fleet
from moorage.reconcile.converge import Convergence, Result
from moorage.reconcile.ledger import Ledger
from moorage.reconcile.spare import Spares
from moorage.reconcile.survey import Outputs, Survey, Surveyor
from moorage.results.runs import ShownPlan
from moorage.site.advice import hiding_declarations, hiding_overrides
from moorage.site.changing import Changer
from moorage.site.login import seed
from moorage.site.options import RunOptions
from moorage.store.intent import LAYERS, Intent
from moorage.store.revision import Revision
from moorage.store.sections import GRANTS, HOSTS, JOURNAL, RECOVERY
from moorage.store.store import Edits
from moorage.views.precedence import value_keys, value_kind
from moorage.views.stored import Views


class Run(NamedTuple):
    """A first look at the hosts, with the connections still open."""

    changer: Changer
    options: RunOptions
    fleet: Fleet
    surveyor: Surveyor
    ledger: Ledger
    survey: Survey
    fence: int


@contextmanager
def opening_run(
    changer: Changer, revision: Revision, options: RunOptions, *, destroying: bool = False, edits: Edits | None = None
) -> Iterator[Run]:
    """Connect to the hosts, and survey them as if the ledger had these `edits`, which are not stored."""
    workspace = changer.workspace
    views = Views.of(revision)
    root = workspace.store.root()
    ledger = Ledger(workspace.store)
    for section, entries in (edits or {}).items():
        ledger.edit(section, entries)
    kinds = [Facts(), *changer.kinds(revision.intent, frozenset(name for name in ledger.sections if ledger[name]))]
    if LOST in ledger[RECOVERY]:
        kinds.append(LostValues())
    selection = _selection(views, kinds, ledger, options)

    def learn(known: Revision, outputs: Outputs) -> Revision:
        return changer.prepare(known, Edit(outputs=outputs), "secrets").revision

    site = views.site_name or workspace.path.resolve().name
    key = seed(workspace, lambda: revision)
    with Fleet(site, workspace.path, parallel=options.parallel, patience=options.patience, seed=key) as fleet:
        fleet.claim = Claim(root.id, 0, options.accept_store)
        surveyor = Surveyor(kinds, fleet, learn, selection, destroying=destroying)
        surveyor.forgotten = _forgotten(views, kinds, ledger, options.forget)
        surveyor.start(revision)
        yield Run(changer, options, fleet, surveyor, ledger, surveyor.survey(ledger), root.fence)


def _selection(views: Views, kinds: list[Kind], ledger: Ledger, options: RunOptions) -> Selection:
    known = views.hosts.keys() | ledger[HOSTS].keys() if options.hosts else set()
    labels = {label for _, host in views.hosts.items() for label in host.labels} if options.labels else set()
    components = {name for name, template in views.templates.items() if not template.internal}
    components.update(name for kind in kinds for name in kind.owned_components(ledger[kind.name]))
    components.update(kind.name for kind in kinds if kind.name in views.templates)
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
    clouds: frozenset[str] = frozenset()
    if options.failed and hosts is None:
        hosts = hosts_among(ledger[JOURNAL])
        clouds = clouds_among(ledger[JOURNAL])
    elif options.failed and hosts:
        hosts = hosts.intersection(ledger[JOURNAL])
    chosen = list(options.components)
    for kind in (kind for kind in kinds if kind.name in options.components):
        chosen += [name for name in kind.parts(views, ledger[kind.name]) if name in components]
    for name in chosen:
        chosen += views.templates[name].parts if name in views.templates else ()
    needed = list(chosen)
    after = {name: others for kind in kinds if needed for name, others in kind.prerequisites(views).items()}
    for name in needed:
        needed += [other for other in after.get(name, ()) if other not in needed]
    watched = frozenset(needed).difference(chosen)
    return Selection(hosts, frozenset(needed) or None, watched, clouds, named=frozenset(options.hosts))


def _forgotten(views: Views, kinds: list[Kind], ledger: Ledger, names: Collection[str]) -> Collection[str]:
    clouds = {place_of("", cloud) for kind in kinds if names for cloud in kind.held_clouds(ledger[kind.name])}
    for name in names:
        if name in views.hosts:
            raise refusal(f"the host '{name}' is still declared", "remove it from the files before you forget it")
        if name not in ledger[HOSTS] and name not in clouds:
            raise refusal(f"nothing was applied to a host '{name}'", suggest(name, ledger[HOSTS]))
    return names


def as_plan(run: Run, survey: Survey) -> ShownPlan:
    revision = run.surveyor.revision
    warnings = [*map(str, run.changer.warnings), *hiding_declarations(revision.intent), *survey.warnings]
    return ShownPlan(
        hash=survey.plan.hash(_stored_secrets(revision.intent)),
        steps=[entry.shown() for entry in (*survey.unseen, *survey.plan.shown)],
        waiting=survey.waiting,
        overrides=hiding_overrides(Views.of(revision)),
        warnings=[*filter(None, [_why_outdated(run)]), *warnings],
    )


def _stored_secrets(intent: Intent) -> str:
    """A hash of the secrets that were set. It is of their encrypted form, and so gives nothing away."""
    tables = (intent.declared(layer, value_kind(key)) for layer in LAYERS[1:] for key in value_keys(intent, layer))
    tokens = sorted(value.token for table in tables for value in table.values() if type(value) is Secret)
    return hashlib.sha256(b"".join(tokens)).hexdigest()


def refuse_wrong_store(run: Run) -> None:
    """Refuse a whole run from a store that was replaced or is outdated, or from a new one if another has the site.

    Hosts refuse another store themselves, but a cloud or a reinstalled host would take its steps.
    """
    is_new = not run.changer.workspace.store.ledger(HOSTS)
    refusals = {host: it for host, it in run.fleet.refusals.items() if is_new or it.trouble is Trouble.SUPERSEDED}
    if refusals:
        raise MoorageError(f"{listing(sorted(refusals))}: {refusals[min(refusals)].error}")
    if not run.options.accept_store and (why := _why_outdated(run)):
        raise MoorageError(why)


def _why_outdated(run: Run) -> str:
    """Empty unless hosts have seen a run that the store knows nothing of, as one from an old backup does not."""
    # Read after the hosts have answered, so that it covers a run of this same store that has begun meanwhile.
    fence = run.changer.workspace.store.root().fence
    hosts = sorted(host for host, last in run.fleet.last_fences.items() if last > fence)
    if not hosts:
        return ""
    cause = f"this store is an old copy or backup, which lacks the last run on {listing(hosts)}"
    cure = "use the newest store, or run `moorage recover` to take the values that are in use"
    return f"{cause}; {cure}; to go back to the old values, pass --accept-store to `apply` or `destroy`"


def converge(run: Run, commit: Callable[[], Revision], grants: list[Target], *, stale: bool) -> tuple[int, Result]:
    """Commit, and bring the hosts to the revision. Returns the newest revision's number, and what happened."""
    refuse_wrong_store(run)
    changer = run.changer
    options = run.options
    fleet = run.fleet
    surveyor = run.surveyor
    store = changer.workspace.store

    def keep(learned: Outputs) -> int:
        return changer.store(lambda old: changer.prepare(old, Edit(outputs=learned)), "learn outputs").number

    overtaken = store.root().fence != run.fence
    with store.applying(changer.workspace.author) as lease:
        surveyor.start(commit())
        fleet.claim = Claim(store.root().id, lease.fence, options.accept_store)
        # A run whose lease ran out may wake, so its hosts are claimed even if there is nothing to do on them.
        if stale or overtaken or lease.inherited or fleet.contended or options.accept_store:
            surveyor.prober.forget(None)
        ledger = Ledger(store)
        ledger.edit(GRANTS, {target.identity: target.name for target in grants})
        convergence = Convergence(surveyor, ledger, fleet, lease, keep, options.progress, Spares(store, fleet))
        result = convergence.converge(options.timeout)
        store.remember(surveyor.prober.kept)
    return convergence.revision, result

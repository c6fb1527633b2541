"""`recover`: search, show what was found, store it, and take the hosts over."""

from collections.abc import Callable, Iterator

from moorage.base.errors import listing, refusal
from moorage.engine.lost_values import LOST, target_of
from moorage.engine.registry import kinds_among
from moorage.hosts.calls import Claim, Request, host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote import spare as remote_spare
from moorage.results.recovery import RecoveryReport, Unrecovered
from moorage.site.changing import Changer
from moorage.site.files import read_files
from moorage.site.login import seed_in
from moorage.site.options import RunOptions
from moorage.site.recovering.knowledge import Reviser
from moorage.site.recovering.records import Standing, nothing_to_recover
from moorage.site.recovering.search import Findings, Search
from moorage.site.workspace import Workspace
from moorage.store.sections import HOSTS, RECOVERY
from moorage.store.store import Store
from moorage.views.generated import Generated
from moorage.views.model import is_public, split_key
from moorage.views.precedence import value_keys

Confirm = Callable[[RecoveryReport], bool]

_GONE = "the history, the servers' tokens and the held revisions are gone"
_NO_COPY = "with no spare copy to read, so are the values of `moorage set` and what owners had written"


def recover(workspace: Workspace, options: RunOptions, confirm: Confirm | None) -> RecoveryReport:
    changer = Changer(workspace)
    files = read_files(changer)
    store = workspace.store
    head = store.revision()
    standing = _standing(store)
    reviser = Reviser(changer, head, files, trusted=standing.in_use)
    named = files.declarations.get("site")
    site = (named and named.entries.get("name")) or workspace.path.resolve().name

    def seed() -> str:
        return seed_in(search.revision)

    with Fleet(site, workspace.path, parallel=options.parallel, patience=options.patience, seed=seed) as fleet:
        fleet.claim = Claim(standing.id, recovering=True)
        search = Search(changer, fleet, reviser, files, standing)
        findings = search.run()
        if not _has_work(store, standing, search, findings):
            if not standing.in_use:
                raise nothing_to_recover(site, search.records, search.silent)
            return _untouched(head.number, search)
        values = reviser.values(findings.knowledge, findings.needed)
        report = _report(standing, search, findings, values)
        if confirm and not confirm(report):
            raise refusal("nothing was changed")
        lost = sorted({each.key for each, value in values.items() if value is None})
        findings.ledger.edit(RECOVERY, {"recovered": True} | ({LOST: lost} if lost else {}))
        with store.applying(workspace.author) as lease:
            # The hosts come second. Once they accept this store, an `apply` from it must find their secrets in it.
            report.revision = changer.store(
                lambda _: reviser.outcome(findings.knowledge, findings.needed),
                "recover",
                head.number,
                held=bool(report.steps),
                edits=findings.ledger.unwritten,
            ).number
            fleet.claim = Claim(store.root().id, lease.fence, recovering=True)
            _take_over(fleet, search, findings, report)
    return report


def _standing(store: Store) -> Standing:
    root = store.root()
    sections = {name: table for name, table in root.ledger.items() if table}
    clouds = any(any(kind.held_clouds(sections.get(kind.name, {}))) for kind in kinds_among(sections))
    recovered = RECOVERY in sections
    return Standing(root.id, root.fence, in_use=HOSTS in sections or clouds or recovered, recovered=recovered)


def _has_work(store: Store, standing: Standing, search: Search, findings: Findings) -> bool:
    if standing.claimed_by_others(search.records) or any(it.used_clouds for it in findings.by_kind.values()):
        return True
    return bool(store.ledger(RECOVERY).get(LOST))


def _untouched(revision: int, search: Search) -> RecoveryReport:
    warning = "this store is the one that the hosts know, so there was nothing to recover"
    missing = list(_silent_hosts(search))
    return RecoveryReport(revision=revision, hosts=[], found=[], missing=missing, steps=0, warnings=[warning])


def _report(
    standing: Standing, search: Search, findings: Findings, values: dict[Generated, str | None]
) -> RecoveryReport:
    lost: dict[str, list[Generated]] = {}
    for each in (each for each, value in values.items() if value is None):
        lost.setdefault(each.key, []).append(each)
    known = sorted({each.key for each, value in values.items() if value is not None} - lost.keys())
    found = [f"the value of {key}" for key in known]
    if copy := findings.knowledge.copy:
        overridden = sorted({key for layer in copy.layers for key in value_keys(search.revision.intent, layer)})
        found += [f"the stored values of {listing(overridden)}"] if overridden else []
    missing = [*_silent_hosts(search), *(_lost_value(key, each) for key, each in sorted(lost.items()))]
    missing += [each for it in findings.by_kind.values() for each in it.missing]
    warnings = []
    if not standing.in_use:
        warnings.append(_GONE if copy else f"{_GONE}; {_NO_COPY}")
    elif not copy and any(map(standing.lags, search.records.values())):
        warnings.append("with no spare copy to read, what was set since this store's backup is gone")
    if trouble := search.trouble_with_copy:
        warnings.append(f"could not find {trouble.what}; {trouble.cure}")
    return RecoveryReport(
        revision=0,
        hosts=standing.claimed_by_others(search.records),
        found=[*found, *search.found],
        missing=missing,
        steps=len(findings.survey.plan.shown) + len(lost),
        warnings=warnings,
    )


def _silent_hosts(search: Search) -> Iterator[Unrecovered]:
    for name, error in sorted(search.silent.items()):
        yield Unrecovered(what=f"what is on {name} ({error})", cure="run `moorage recover` again once it answers")


def _lost_value(key: str, lost: list[Generated]) -> Unrecovered:
    what = f"the value of {key}"
    if names := sorted({each.name for each in lost if each.name}):
        what += f" for {listing(names)}"
    if hosts := sorted({each.host for each in lost if each.host}):
        what += f" on {listing(hosts)}"
    cure = f"have a new one made with `moorage apply --allow-destroy {target_of(key).name}`"
    if is_public(split_key(key)[1]):
        cure = f"give it with `moorage set {key} --stdin`, or {cure}"
    return Unrecovered(what=what, cure=cure)


def _take_over(fleet: Fleet, search: Search, findings: Findings, report: RecoveryReport) -> None:
    """Claim the hosts, which from then on refuse the store that had them."""
    request = Request(host_call(remote_spare.take_over)(), "taking it over")
    for name, (reply,) in fleet.run({name: [request] for name in report.hosts}, findings.survey.hosts).items():
        if reply.state != "done":
            report.hosts.remove(name)
            what = f"a way to take {name} over ({reply.error})"
            report.missing.append(Unrecovered(what=what, cure="run `moorage recover` again"))

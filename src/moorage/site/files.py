"""Checking, rendering and committing a site's files."""

from contextlib import suppress

from msgspec import UNSET
from msgspec.structs import replace

from moorage.base.errors import Fault, InputError, refusal
from moorage.base.values import Pending, Secret
from moorage.engine.commit import Edit
from moorage.results import View
from moorage.results.revisions import CommitReport
from moorage.results.views import Rendered
from moorage.site.changing import Changer, Generating
from moorage.site.showing import known_host, shown_view
from moorage.site.slips import refuse_slips
from moorage.site.workspace import Workspace, read_only
from moorage.store.blobs import Ref
from moorage.store.intent import LAYERS, OWNER, Intent
from moorage.store.revision import Revision
from moorage.store.sections import HOSTS
from moorage.store.table import REMOVED, Table
from moorage.views.model import SITE, Placement, Setting, Template
from moorage.views.precedence import value_keys, value_kind
from moorage.views.propagate import Outcome
from moorage.views.stored import FACTS, Views, outputs


def read_files(changer: Changer, *, secrets: bool = True) -> Edit:
    loaded = changer.workspace.load(secrets=secrets)
    changer.warnings |= dict.fromkeys(loaded.warnings)
    return loaded.edit


@read_only
def check(workspace: Workspace, secrets: bool) -> list[Fault]:
    from moorage.site.advice import idle_values, linklike_defaults, stray_overrides

    changer = Changer(workspace)
    edit = read_files(changer, secrets=secrets)
    head = workspace.store.revision()
    old = head if secrets else _without_secrets(head)
    # Everything, since an earlier release may have committed what this one refuses.
    outcome = changer.prepare(old, edit, refresh=True, secrets=secrets, everything=True)
    refuse_slips(head, outcome.revision)
    views = Views.of(outcome.revision)
    warnings = [*changer.warnings, *idle_values(views), *linklike_defaults(views), *stray_overrides(views)]
    return sorted(warnings, key=lambda fault: fault.at or ("", 0))


@read_only
def ask_sources(workspace: Workspace, secrets: bool) -> None:
    """Ask each source as a commit of the files would. Their faults are for that commit to report."""
    changer = Changer(workspace)
    edit = read_files(changer, secrets=secrets)
    head = workspace.store.revision()
    with suppress(InputError):
        changer.prepare(head if secrets else _without_secrets(head), edit, "none", refresh=True, secrets=secrets)


def _without_secrets(revision: Revision) -> Revision:
    """Just enough of a revision for its stored layers to count, with nothing in it that needs the key."""
    intent = Intent({layer: kinds for layer, kinds in revision.intent.layers.items() if layer in LAYERS[1:]})
    withheld = Pending("the key for secrets")
    for layer in LAYERS[1:]:
        for kind in map(value_kind, value_keys(intent, layer)):
            table = intent.declared(layer, kind)
            secret = {scope: withheld for scope, value in table.items() if type(value) is Secret}
            intent = intent.with_entries(layer, kind, table.updated(secret))
    if registered := intent.declared(OWNER, "template", Template):
        plain = {name: _without_secret_defaults(template) for name, template in registered.items()}
        intent = intent.with_entries(OWNER, "template", Table(None, plain))
    # Migrations need the old names and versions. Placed on no host, these templates have no views to compare.
    skeletons = {
        name: Template(
            old.at, old.version, Placement(old.at), dict.fromkeys(old.settings, Setting(old.at, {"": 0}, secret=True))
        )
        for name, old in Views.of(revision).templates.items()
    }
    return Revision(
        intent=intent, templates=Table(None, skeletons), members=Table(None, dict.fromkeys(skeletons, Ref([])))
    )


def _without_secret_defaults(template: Template) -> Template:
    sealed = {name: replace(s, default=UNSET) for name, s in template.settings.items() if type(s.default) is Secret}
    return replace(template, settings=template.settings | sealed)


@read_only
def render(workspace: Workspace, host: str | None, reveal: bool) -> Rendered:
    changer = Changer(workspace)
    edit = read_files(changer)
    outcome = changer.prepare(head := workspace.store.revision(), edit, "none", refresh=True)
    refuse_slips(head, outcome.revision)
    changer.tell_warnings()
    views = Views.of(outcome.revision)
    hosts = sorted(views.hosts) if host is None else [known_host(views, host)]
    views.rows(hosts)

    def shown(name: str) -> dict[str, View]:
        return {component: shown_view(view, reveal) for component, view in views.shown(name).items()}

    return Rendered(site=shown(SITE), hosts={name: shown(name) for name in hosts})


def commit(workspace: Workspace, message: str, hold: bool, if_revision: int | None, reveal: bool) -> CommitReport:
    changer = Changer(workspace)
    edit = read_files(changer)
    committed = changer.store(lambda old: from_files(changer, old, edit, "all"), message or "commit", if_revision, hold)
    changer.tell_warnings()
    return changer.report(committed, reveal)


def from_files(changer: Changer, old: Revision, edit: Edit, generate: Generating) -> Outcome:
    outcome = changer.prepare(old, edit, generate, refresh=True)
    was, now = Views.of(old).site_name, Views.of(outcome.revision).site_name
    if was not in ("", now) and changer.workspace.store.ledger(HOSTS):
        message = f"hosts hold what was applied under the site name '{was}', and the site is now named '{now}'"
        raise refusal(message, f"write site: {{name: {was}}}, or destroy the site before you rename it")
    refuse_slips(old, outcome.revision)
    return outcome


def preview(changer: Changer, old: Revision, edit: Edit) -> tuple[Edit, Outcome]:
    """The files as they would be committed. If stored facts stand in the way, they are dropped, to be gathered anew."""
    try:
        return edit, from_files(changer, old, edit, "secrets")
    except InputError:
        if not (facts := outputs(old, FACTS)):
            raise
    edit = replace(edit, outputs={FACTS: dict.fromkeys(facts, REMOVED)})
    return edit, from_files(changer, old, edit, "secrets")

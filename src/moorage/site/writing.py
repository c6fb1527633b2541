"""Writes that do not come from the files: overrides, an owner's values, rotating and reverting."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from moorage.base.errors import listing, refusal, suggest
from moorage.base.values import Secret, revealed
from moorage.engine.commit import Edit
from moorage.engine.protocol import Rotator
from moorage.results.provenance import GivenValue
from moorage.results.revisions import CommitReport
from moorage.site import holds
from moorage.site.advice import only_adds, shown_entry
from moorage.site.changing import Changer
from moorage.site.showing import home_of, known_host
from moorage.site.workspace import Workspace
from moorage.store.intent import FILES, OVERRIDES, OWNER, Intent
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.edits import Given, find_setting
from moorage.views.migrations import carried_back
from moorage.views.model import Template, split_key
from moorage.views.precedence import Ranking, scope_name, value_kind
from moorage.views.propagate import Outcome
from moorage.views.stored import Views, output_kind, outputs


class ValueWriter:
    """A writer of values for the site, a label or a host: as overrides, or as the owner's."""

    def __init__(self, workspace: Workspace, host: str | None, label: str | None, hold: bool = False) -> None:
        if host is not None and label is not None:
            raise refusal("a value is for a host or for a label", "give one of the two")
        if "" in (host, label):
            raise refusal("the host or label is empty", "name one, or leave it out to mean the whole site")
        self._workspace = workspace
        self._host = host
        self._label = label
        self._hold = hold
        self._scope = scope_name(host=host or "", label=label or "")
        self._layer = OWNER if workspace.owner else OVERRIDES

    def write(
        self,
        values: Mapping[str, Any],
        dry_run: bool,
        if_revision: int | None,
        confirm: Callable[[CommitReport], bool] | None,
        reveal: bool,
    ) -> CommitReport:
        """Set values by key, and unset those that are `REMOVED`."""
        if reveal:
            self._workspace.as_operator("reveal what its write changes for others")
        changer = Changer(self._workspace)
        edit = Edit(self._layer, values={key: Given({self._scope: value}, {}) for key, value in values.items()})

        def make(old: Revision) -> Outcome:
            for key, value in values.items():
                self._check(Views.of(old), key, removing=value is REMOVED)
            return changer.prepare(old, edit)

        keys = [key for key, value in values.items() if value is not REMOVED]
        hides = changer.workspace.store.despite_pruning(lambda: self._hidden(keys))
        if dry_run or (hides and confirm):
            report = changer.report(changer.rehearse(make, if_revision), reveal)
            report.hides = hides or ()
            if dry_run:
                changer.tell_warnings()
                return report
            if confirm and not confirm(report):
                raise refusal("nothing was changed")
        verb = "unset" if any(value is REMOVED for value in values.values()) else "set"
        message = f"{verb} {listing(values)}" + (f" for {self._scope}" if self._host or self._label else "")
        made = changer.store(make, message, if_revision, self._hold)
        changer.tell_warnings()
        report = changer.report(made, reveal)
        report.hides = hides or ()
        return report

    def _check(self, views: Views, key: str, *, removing: bool) -> None:
        component = split_key(key)[0]
        owner = self._workspace.owner
        if owner and component != owner:
            raise refusal(f"{key} is not {owner}'s to write", "an owner writes only its own settings")
        if removing:
            if self._scope not in (stored := views.revision.intent.declared(self._layer, value_kind(key))):
                others = f"it has one for {listing(stored)}" if stored else "`moorage export` lists those that exist"
                raise refusal(f"{key} has no value for {self._scope} in the {self._layer} layer", others)
            return
        find_setting(key, views.templates)
        if (self._host or self._label) and not views.templates[component].placement:
            raise refusal(
                f"{component} has no placement, so it has one view for the site", "leave out the host or label"
            )
        if self._host:
            home_of(views, component, self._host)
        if self._label:
            hosts = views.hosts.whole()
            if not any(self._label in hosts[name].labels for name in views.members(component)):
                labels = {label for name in views.members(component) for label in hosts[name].labels}
                raise refusal(f"no host of {component} has the label '{self._label}'", suggest(self._label, labels))

    def _hidden(self, keys: list[str]) -> list[GivenValue]:
        """The narrower values that a new override for the whole site would hide."""
        views = Views.of(self._workspace.committed())
        if self._host or self._label or self._layer != OVERRIDES:
            return []
        rankings = {key: Ranking(views.revision.intent, key) for key in keys if not only_adds(views, key)}
        return [
            shown_entry(views, key, entry)
            for key, ranking in rankings.items()
            if not any(entry.layer == OVERRIDES for entry in ranking.site)
            for entry in ranking
            if entry.rank[1] and entry.layer != OVERRIDES
        ]


def rotate(workspace: Workspace, key: str, host: str | None, if_revision: int | None, reveal: bool) -> CommitReport:
    changer = Changer(workspace)
    component = split_key(key)[0]
    if workspace.owner != component or reveal:
        workspace.as_operator("rotate or reveal another's secrets")
    newest = workspace.committed()
    if component in Views.of(newest).templates and component not in newest.intent.merged("template", Template):
        for rotator in changer.kinds(newest.intent):
            if isinstance(rotator, Rotator) and rotator.name == component:
                return _request_rotation(changer, rotator, key, host, if_revision, reveal)

    def make(old: Revision) -> Outcome:
        views = Views.of(old)
        setting, _, name = split_key(key)[1].partition(".")
        whole = f"{component}.{setting}" if name else key
        kind = output_kind(whole, generated=True)
        if not (generate := find_setting(whole, views.templates).generate):
            raise refusal(f"{whole} is not generated", "give it a new value with `moorage set`")
        if name and generate.each is None:
            raise refusal(f"{whole} is one value, and has no key '{name}'", "leave out the key")
        if component not in old.intent.merged("template", Template):
            raise refusal(f"{key} cannot be rotated", f"a running {component} depends on it")
        if host is not None and not generate.per_host:
            raise refusal(f"{key} is generated once for the site", "leave out the host")
        hosts = [known_host(views, host)] if host is not None else list(outputs(old, kind))
        left = _without(name, outputs(old, kind).some(hosts), whole) if name else dict.fromkeys(hosts, REMOVED)
        outcome = changer.prepare(old, Edit(outputs={kind: left}))
        if not outcome.rows:
            raise refusal(f"no view holds a generated {key}", f"see what hides it with `moorage explain {whole}`")
        return outcome

    return changer.report(changer.store(make, f"rotate {key}", if_revision), reveal)


def _without(name: str, generated: Mapping[str, Any], setting: str) -> dict[str, Any]:
    """Each host's generated mapping, less the value for one name."""
    mappings = {host: revealed(value) for host, value in generated.items() if isinstance(revealed(value), dict)}
    known = {each for mapping in mappings.values() for each in mapping}
    if name not in known:
        raise refusal(f"{setting} has no key '{name}'", suggest(name, sorted(known)))
    left: dict[str, Any] = {}
    for host, mapping in mappings.items():
        rest = {each: value for each, value in mapping.items() if each != name}
        left[host] = Secret(rest) if type(generated[host]) is Secret else rest
    return left


def _request_rotation(
    changer: Changer, rotator: Rotator, key: str, host: str | None, if_revision: int | None, reveal: bool
) -> CommitReport:
    if host is not None:
        raise refusal(f"{key} is one for the whole site", "leave out the host")
    changer.workspace.as_operator(f"rotate {key}")
    request = rotator.rotation(changer.workspace.committed().intent, split_key(key)[1], secrets.token_urlsafe(32))
    edit = Edit(outputs=request.outputs)
    edits = {rotator.name: request.owns}
    made = changer.store(lambda old: changer.prepare(old, edit), f"rotate {key}", if_revision, edits=edits)
    changer.workspace.notify(request.notice)
    return changer.report(made, reveal)


def revert(
    workspace: Workspace, number: int, dry_run: bool, if_revision: int | None, hold: bool, reveal: bool
) -> CommitReport:
    changer = Changer(workspace)
    past = workspace.committed(number)
    if not past.number:
        raise refusal("revision 0 is the empty site", "choose a later one")

    def make(old: Revision) -> Outcome:
        # What a migration has since dropped comes back, and is not generated anew.
        kept = carried_back(old, Views.of(past).templates, Views.of(old).templates).outputs
        lost = {kind: dict(table.whole()) for kind, table in past.outputs.items() if kind not in kept}
        return changer.prepare(old, Edit(intent=past.intent, outputs=lost) if old.number != number else Edit())

    if dry_run:
        return changer.report(changer.rehearse(make, if_revision), reveal)
    ended = None if hold else holds.reverted(workspace.store, number)
    made = changer.store(make, f"revert to {number}", if_revision, hold, ended)
    if _files_differ(made.old.intent, made.outcome.revision.intent):
        cure = f"change them back, or use `moorage apply --revision {made.number}`"
        workspace.notify(f"Warning: this undoes a commit of the files, which `apply` would make again; {cure}")
    return changer.report(made, reveal)


def _files_differ(old: Intent, new: Intent) -> bool:
    kinds = old.kinds(FILES) | new.kinds(FILES)
    return any(old.declared(FILES, kind).differences(new.declared(FILES, kind)) for kind in kinds)

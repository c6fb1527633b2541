"""Writing a site, computing its values, and mending it until they equal the other tool's."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from moorage.base.errors import Fault, Faults, InputError, MoorageError, listing
from moorage.base.values import revealed, same
from moorage.engine.commit import prepare
from moorage.importing.freezing import frozen, holds_a_secret, tainted
from moorage.importing.model import COMPONENT, SEALED, Definition, Source, Variable, note
from moorage.importing.ranking import hidden
from moorage.importing.sealing import Sealer
from moorage.importing.site_text import SiteText
from moorage.loader.loading import load
from moorage.store.revision import Revision
from moorage.views.outside import Outside
from moorage.views.stored import Views

HostViews = dict[str, dict[str, Any]]
Blame = dict[str, dict[Definition, str]]
"""By variable, the definitions that must be replaced, each with the reason."""


class Tally(NamedTuple):
    """Counts of one variable on one host."""

    equal: int
    lost: int
    """The tool has a value that the site does not have."""
    unresolved: int
    """The tool could not give a value."""


class Carrier:
    """Changes a source's definitions until a site gives its values, and notes each change."""

    def __init__(self, source: Source, sealer: Sealer) -> None:
        self._source = source
        self._sealer = sealer
        self._tainted = tainted(source.variables)
        self._flattened: set[str] = set()
        self._written = {name: list(it.definitions) for name, it in source.variables.items()}

    def carry(self) -> tuple[dict[str, str], Tally]:
        """The files of the site, and how its values compare."""
        for variable in self._source.variables.values():
            self._drop_hidden(variable)
            if obstacles := {it: it.obstacle for it in variable.definitions if it.obstacle}:
                self._replace(variable, obstacles)
        while True:
            text = SiteText(self._source, self._sealer)
            try:
                views = _views(text, self._source, self._sealer)
                blame = self._differences(views)
            except InputError as error:
                blame = self._faulty(error.faults, text)
            if not blame:
                break
            for name, reasons in blame.items():
                self._mend(self._source.variables[name], reasons)
        for variable in self._source.variables.values():
            self._note_failures(variable, views)
        return text.files, self._tally(views)

    def _drop_hidden(self, variable: Variable) -> None:
        found = hidden(variable, self._source)
        variable.definitions = [it for it in variable.definitions if it not in found]
        for definition, stronger in found.items():
            if stronger.at == definition.at:
                continue
            if definition.secret or stronger.secret or not same(stronger.value, definition.value):
                message = f"it never takes effect, since that of {stronger.at} is stronger"
                self._source.notes.append(note(definition.at, "left out", variable.name, message))

    def _faulty(self, faults: tuple[Fault, ...], text: SiteText) -> Blame:
        blame: Blame = {}
        for fault in faults:
            if origin := text.origin(fault.at):
                reason = fault.message.removeprefix(f"{COMPONENT}.{origin.variable.setting}: ")
                chosen = [origin.definition] if origin.definition else origin.variable.definitions
                for definition in chosen:
                    blame.setdefault(origin.variable.name, {}).setdefault(definition, f"in a site, {reason}")
        if not blame:
            raise MoorageError(f"the site that was to be written has a fault, and nothing was written: {faults[0]}")
        return blame

    def _differences(self, views: HostViews) -> Blame:
        """Only the causes: a variable that reads one that differs may be right once that is mended."""
        blame: Blame = {}
        for name, variable in self._source.variables.items():
            if variable.definitions and (hosts := [it for it in views if not _agrees(variable, it, views[it])]):
                winners = self._source.winners(variable.definitions)
                reason = f"a site would give another value than {self._source.tool}"
                blame[name] = {winners.get(host, variable.definitions[0]): reason for host in hosts}
        causes = {
            name: reasons
            for name, reasons in blame.items()
            if not any(read != name and read in blame for definition in reasons for read in definition.reads)
        }
        return causes or blame

    def _mend(self, variable: Variable, reasons: dict[Definition, str]) -> None:
        """Each step gives up more, so that this ends."""
        if retried := {it: _next_try(it) for it in reasons if it.alternatives}:
            variable.definitions = [retried.get(it, it) for it in variable.definitions]
        elif not variable.merge and all(it.linked for it in reasons):
            self._replace(variable, reasons)
        elif variable.name not in self._flattened:
            self._flattened.add(variable.name)
            first = next(iter(reasons.values()))
            self._replace(variable, reasons | {it: first for it in variable.definitions if it not in reasons})
        else:
            for definition, reason in reasons.items():
                self._source.notes.append(note(definition.at, "left out", variable.name, reason))
            variable.definitions = []

    def _replace(self, variable: Variable, reasons: dict[Definition, str]) -> None:
        source = self._source
        secret = variable.name in self._tainted or holds_a_secret(variable, source.variables)
        if variable.merge and variable.values:
            definition, reason = next(iter(reasons.items()))
            places = f"the {len(variable.definitions)} places that give it"
            source.notes.append(note(definition.at, "frozen", variable.name, f"{reason}, so {places} are merged now"))
        else:
            winners = source.winners(variable.definitions)
            self._note_replaced(variable, reasons, {winners[host] for host in variable.values if host in winners})
        chosen = set(variable.definitions if variable.merge else reasons)
        variable.definitions = frozen(variable, chosen, source, secret)
        variable.merge = ()

    def _note_replaced(self, variable: Variable, reasons: dict[Definition, str], resolved: set[Definition]) -> None:
        notes = self._source.notes
        for definition, reason in reasons.items():
            if definition in resolved and reason != SEALED:
                notes.append(note(definition.at, "frozen", variable.name, f"{reason}, so its results are written"))
            elif definition not in resolved:
                unopened = (
                    f"{SEALED}, and {self._source.tool} decrypted it for no host: it lacks a key, or this is hidden"
                )
                notes.append(note(definition.at, "left out", variable.name, unopened if reason == SEALED else reason))

    def _note_failures(self, variable: Variable, views: HostViews) -> None:
        source = self._source
        winners = source.winners(self._written[variable.name])
        told = {(it.file, it.line) for it in source.notes if it.name == variable.name and it.kind == "left out"}
        groups: dict[tuple[Definition, str, bool], list[str]] = {}
        for host, failure in variable.failures.items():
            if host in winners and winners[host].at not in told:
                reason = failure.reason.replace(f"'{host}'", "HOST")
                groups.setdefault((winners[host], reason, variable.setting in views[host]), []).append(host)
        for (definition, reason, has_value), hosts in groups.items():
            where = "any host" if len(hosts) == len(source.hosts) else listing(sorted(hosts), 3)
            message = f"{source.tool} gives no value on {where}: {reason}"
            source.notes.append(note(definition.at, "unchecked" if has_value else "no value", variable.name, message))

    def _tally(self, views: HostViews) -> Tally:
        variables = [variable for variable in self._source.variables.values() if not variable.supplied]
        agreed = [_agrees(variable, host, views[host]) for variable in variables for host in variable.values]
        return Tally(agreed.count(True), agreed.count(False), sum(len(variable.failures) for variable in variables))


def _next_try(definition: Definition) -> Definition:
    return replace(definition, value=definition.alternatives[0], alternatives=definition.alternatives[1:])


def _views(text: SiteText, source: Source, sealer: Sealer) -> HostViews:
    """Each host's values, as the files give them."""
    with tempfile.TemporaryDirectory(prefix="moorage-import-") as folder:
        for name, content in text.files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(content, encoding="utf-8")
        edit = load(Path(folder), sealer.open).edit
    views = Views.of(prepare(Revision(), edit, lambda intent: [], Outside("none"), Faults()).revision)
    views.rows(source.hosts)
    return {host: views.view(COMPONENT, host) or {} for host in source.hosts}


def _agrees(variable: Variable, host: str, view: dict[str, Any]) -> bool:
    if host in variable.values:
        return variable.setting in view and same(revealed(view[variable.setting]), variable.values[host])
    failure = variable.failures.get(host)
    return variable.setting not in view or (failure is not None and not failure.undefined)

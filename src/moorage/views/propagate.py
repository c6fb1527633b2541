"""From one revision's views to the next one's, recomputing only what a change reaches."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.base.values import revealed
from moorage.store.blobs import Ref
from moorage.store.intent import LAYERS
from moorage.store.revision import Revision
from moorage.views.columns import Column
from moorage.views.draft import Draft, Key
from moorage.views.language.links import compile_link
from moorage.views.language.scope import BROKEN, LinkError
from moorage.views.link_scope import ANYWHERE, Read
from moorage.views.linked_values import all_references, may_read, value_links
from moorage.views.model import SITE, describe
from moorage.views.outside import Outside
from moorage.views.placement import place
from moorage.views.precedence import is_link, parse_scope, value_kind
from moorage.views.references import check_reference, version_problems
from moorage.views.stored import Packer, Row, Views, output_kind, outputs
from moorage.views.validation import Checker


class Outcome(NamedTuple):
    revision: Revision
    rows: dict[str, Row]
    """The rows that differ from the last revision's."""
    computed: dict[Key, int]
    """On how many hosts each setting was computed."""

    def packed(self, old: Revision) -> Revision:
        """The revision as it is stored."""
        packer = Packer()
        stored = {host: ref.load() for host, ref in old.views.some(self.rows).items() if ref.digest}
        rows = {host: Ref(packer.row(row, stored.get(host, {}))) for host, row in self.rows.items()}
        return replace(self.revision, views=self.revision.views.updated(rows))


class _StaleOrder(Exception):
    """Raised when what the links read last time suggests a cycle, which only computing them anew can confirm."""


def propagate(old: Revision, new: Revision, outside: Outside, faults: Faults, *, everything: bool = False) -> Outcome:
    """Complete `new`, whose intent, outputs and templates are given and whose other parts are still those of `old`."""
    outside.vet(old, new)
    new = with_members(Views.of(old), Views.of(new), faults, outside.members)
    try:
        return _Propagation(old, new, outside, faults, everything or not old.templates).run()
    except _StaleOrder:
        return _Propagation(old, new, outside, faults, True).run()


def with_members(old: Views, new: Views, faults: Faults, given: Mapping[str, list[str]] | None = None) -> Revision:
    if given is None and new.templates is old.templates and not old.changed_hosts(new):
        return new.revision
    members = {}
    for name, template in new.templates.items():
        if template.placement:
            before = (given or {}).get(name) or old.members(name) or old.members(template.renamed_from)
            members[name] = Ref(place(name, template.placement, new.hosts.whole(), before, faults))
    return replace(new.revision, members=new.revision.members.replaced(members))


class _Propagation:
    def __init__(self, old: Revision, new: Revision, outside: Outside, faults: Faults, everything: bool) -> None:
        self._draft = Draft(Views.of(old), Views.of(new))
        self._outside, self._faults, self._everything = outside, faults, everything
        self._old_reads = old.reads.of(list[Read]).whole()
        self._reads: dict[str, list[Read]] = {}
        self._outputs = dict(new.outputs)
        self._computed: dict[Key, int] = {}
        self._settled: set[Key] = set()
        self._broken: set[Key] = set()
        self._stack: list[Key] = []
        self._entries: dict[Key, set[tuple[str, str]]] = {}
        templates = self._draft.templates
        self._settings = {(name, s): t.settings[s] for name, t in sorted(templates.items()) for s in t.settings}
        self._redefined = {key for key in self._settings if everything or self._draft.redefined(key)}

    def run(self) -> Outcome:
        draft = self._draft
        names_changed = draft.new.templates is not draft.old.templates or bool(draft.changed["host", ""])
        for key in self._settings:
            if names_changed:
                self._check(key)
            if names_changed or key in self._redefined or self._is_relinked(key):
                self._check_value_links(key)
        for key in self._in_order():
            try:
                self._settle(key)
            except RecursionError:
                self._faults.add(self._settings[key].at, f"{'.'.join(key)} has too long a chain of links", "shorten it")
                self._faults.raise_if_any()
        rows, new = self._draft.rows(), self._draft.new.revision
        views = new.views.updated({host: Ref(row) for host, row in rows.items()})
        reads = new.reads.of(list[Read]).replaced(self._reads)
        return Outcome(replace(new, views=views, reads=reads, outputs=self._outputs), rows, self._computed)

    def _check(self, key: Key) -> None:
        """Report what is wrong with a setting on any host, even if it is on none."""
        setting, name = self._settings[key], describe(".".join(key))
        errors: list[LinkError] = []
        if setting.translator:
            errors += version_problems(setting.translator, key[0], self._draft.templates)
        if setting.default is not UNSET and not setting.merges and key in self._redefined:
            if problem := Checker(setting.schema).problem(revealed(setting.default), secret=setting.secret):
                self._faults.add(
                    setting.at,
                    f"{name}: the default does not fit: {problem.message}",
                    "correct it, or the schema",
                    setting=name,
                )
            return
        link = setting.declared_link
        if link is not UNSET:
            errors += self._problems(link, key[0])
        if setting.check:
            errors += self._problems(setting.check.words, key[0])
        for found in errors:
            self._faults.add(setting.at, f"{name}: {found.message}", found.cure, setting=name)
            self._broken.add(key)

    def _check_value_links(self, key: Key) -> None:
        intent, name = self._draft.new.revision.intent, ".".join(key)
        for each in value_links(intent, name):
            for found in self._problems(each.link, key[0]):
                self._faults.add(each.place(intent, name), f"{name}: {found.message}", found.cure, setting=name)
                self._broken.add(key)

    def _problems(self, link: Any, component: str) -> Iterator[LinkError]:
        try:
            references = compile_link(link).references
        except LinkError as error:
            yield error
            return
        for reference in references:
            try:
                if not reference.local:
                    check_reference(reference, component, self._draft)
            except LinkError as error:
                yield error

    def _in_order(self) -> Iterator[Key]:
        """The settings, each after those that it is likely to read, so that a long chain needs no deep recursion."""
        seen: set[Key] = set()
        stack = [(key, False) for key in reversed(self._settings)]
        while stack:
            key, ready = stack.pop()
            if ready:
                yield key
            elif key in self._settings and key not in seen:
                seen.add(key)
                stack += [(key, True), *((read, False) for read in self._likely_reads(key))]

    def _likely_reads(self, key: Key) -> list[Key]:
        if key in self._broken:
            return []
        if key not in self._redefined:
            return [read[1:] for read in self._old_reads.get(".".join(key), ())]
        references = all_references(self._draft.new.revision.intent, ".".join(key), self._settings[key])
        return [(key[0] if each.name == "self" else each.name, each.attribute or "") for each in references]

    def _settle(self, key: Key) -> bool:
        if key in self._settled or key not in self._settings:
            return True
        if key in self._stack:
            self._report_cycle(self._stack[self._stack.index(key) :])
            return False
        self._stack.append(key)
        self._compute(key)
        self._settled.add(self._stack.pop())
        return True

    def _report_cycle(self, cycle: list[Key]) -> None:
        if not self._everything:
            raise _StaleOrder
        first = cycle.index(min(cycle))
        chain = " -> ".join(".".join(key) for key in [*cycle[first:], *cycle[: first + 1]])
        cure = "give one of them a value"
        intent, name = self._draft.new.revision.intent, ".".join(cycle[first])
        at = self._settings[cycle[first]].at
        component, setting = cycle[(first + 1) % len(cycle)]
        for each in value_links(intent, name):
            if may_read([each.link], cycle[first][0], component, setting):
                at = each.place(intent, name)
        if not all(self._settings[key].computed for key in cycle):
            cure = "take one link out, or hide it on every host: links on different hosts count together"
            if len(cycle) == 1:
                cure = "a link cannot read the value that it replaces, but `merge: append` or `deep` adds to that"
        self._faults.add(at, f"links form a cycle: {chain}", cure)

    def _compute(self, key: Key) -> None:
        name, members = ".".join(key), self._draft.new.members(key[0])
        if key in self._broken:
            self._draft.write(key, members, [BROKEN] * len(members))
            return
        entries = self._changed_entries(key)
        stale = self._stale(key, entries)
        hosts = members if stale is None else sorted(stale & self._draft.members(key[0])) if stale else []
        reads = set() if stale is None else set(self._old_reads.get(name, ()))
        if hosts or entries or stale is None:
            column = Column(key, self._draft, self._settle, self._outside, self._faults)
            values = column.compute(hosts, lambda entry: key in self._redefined or (entry.layer, entry.name) in entries)
            self._draft.write(key, hosts, values)
            self._computed[key] = len(hosts)
            reads |= column.scope.reads
            if column.generated:
                kind = output_kind(name, generated=True)
                self._outputs[kind] = outputs(self._draft.new.revision, kind).updated(column.generated)
        if reads:
            self._reads[name] = sorted(reads)

    def _changed_entries(self, key: Key) -> set[tuple[str, str]]:
        if key not in self._entries:
            self._entries[key] = set() if key in self._redefined else self._differing_entries(key)
        return self._entries[key]

    def _is_relinked(self, key: Key) -> bool:
        return any(is_link(name) for _, name in self._changed_entries(key))

    def _differing_entries(self, key: Key) -> set[tuple[str, str]]:
        kind, old, new = value_kind(".".join(key)), self._draft.old.revision.intent, self._draft.new.revision.intent
        differing = ((layer, old.declared(layer, kind).differences(new.declared(layer, kind))) for layer in LAYERS)
        return {(layer, name) for layer, names in differing for name in names}

    def _stale(self, key: Key, entries: set[tuple[str, str]]) -> set[str] | None:
        """The hosts on which a setting may have changed. None stands for all."""
        draft, setting, name = self._draft, self._settings[key], ".".join(key)
        if key in self._redefined or self._is_relinked(key) or (setting.source and self._outside.refreshes(name)):
            return None
        stale = set(draft.joined[key[0]])
        for where, component, read in self._old_reads.get(name, ()):
            self._settle((component, read))
            if (touched := draft.touched((component, read))) and where == ANYWHERE:
                return None
            stale |= touched
        if not setting.computed:
            kind = output_kind(name, generated=bool(setting.generate))
            stale |= outputs(draft.old.revision, kind).differences(outputs(draft.new.revision, kind))
            stale |= draft.changed["host", ""] | self._reach(entries)
        return None if SITE in stale else stale

    def _reach(self, entries: set[tuple[str, str]]) -> set[str]:
        scopes = [parse_scope(name) for _, name in entries]
        hosts = {target for breadth, target, _ in scopes if breadth != "label"}
        if labels := {target for breadth, target, _ in scopes if breadth == "label"}:
            hosts.update(name for name, host in self._draft.new.hosts.items() if not labels.isdisjoint(host.labels))
        return hosts

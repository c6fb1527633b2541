"""All that a recovery has found so far, and the revisions that follow from it."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moorage.engine.commit import Edit
from moorage.engine.recovery import Recovered
from moorage.site.changing import Changer
from moorage.store.intent import FILES, OVERRIDES, Intent
from moorage.store.revision import Revision
from moorage.store.spare import SpareCopy
from moorage.store.table import Table
from moorage.views.generated import Generated, as_outputs, generated_kinds, texts_of
from moorage.views.model import split_key
from moorage.views.propagate import Outcome


class Knowledge(Struct, frozen=True):
    copy: SpareCopy | None = None
    copy_is_newer: bool = False
    """Whether the store is an old backup, whose overrides and values give way to the copy's."""
    guesses: dict[Generated, str] = {}
    values: dict[Generated, str] = {}
    """The generated values that were seen in use."""
    unused: frozenset[Generated] = frozenset()
    owns: dict[str, dict[str, Any]] = {}
    """Entries of the ledger, by section."""
    overrides: dict[str, dict[str, Any]] = {}
    members: dict[str, list[str]] = {}
    learned: dict[str, dict[str, Any]] = {}
    """The outputs that looking gives: facts, addresses, and what commands printed."""

    def joined(self, by_kind: Mapping[str, Recovered]) -> "Knowledge":
        """With what the kinds have found. On the values of its own component, a kind is believed before the others."""
        values = {each: value for it in by_kind.values() for each, value in it.values.items()}
        owns = dict(self.owns)
        overrides = dict(self.overrides)
        members = dict(self.members)
        for name, it in by_kind.items():
            values |= {each: value for each, value in it.values.items() if split_key(each.key)[0] == name}
            owns[name] = owns.get(name, {}) | it.owns
            overrides |= {kind: overrides.get(kind, {}) | entries for kind, entries in it.overrides.items()}
            members |= it.members
        unused = frozenset(each for it in by_kind.values() for each in it.unused)
        guesses = {each: value for it in by_kind.values() for each, value in it.guesses.items()}
        joined = replace(self, values=values, guesses=guesses, unused=unused)
        return replace(joined, owns=owns, overrides=overrides, members=members)


class Reviser:
    """Makes revisions from the files and from what is known. `trusted` says whether the head's own values count."""

    def __init__(self, changer: Changer, head: Revision, files: Edit, *, trusted: bool) -> None:
        self._changer = changer
        self._files = files
        self._stored = _known(head) if trusted else {}
        kept = head.outputs.keys() - set(generated_kinds(head)) if trusted else ()
        self._head = replace(head, outputs={kind: head.outputs[kind] for kind in kept})

    def sketch(self, knowledge: Knowledge) -> tuple[Revision, dict[Generated, str]]:
        """The revision with every generated value made at random, and those stand-ins."""
        revision = self._prepared(knowledge, {}).revision
        return revision, _known(revision)

    def values(self, knowledge: Knowledge, needed: Iterable[Generated]) -> dict[Generated, str | None]:
        """What is to be stored for each value: the one in use, or else one that was kept, or else None."""
        known = knowledge.guesses | self._kept(knowledge) | knowledge.values
        return {each: known.get(each) for each in needed if each in known or each not in knowledge.unused}

    def outcome(self, knowledge: Knowledge, needed: Iterable[Generated]) -> Outcome:
        return self._prepared(knowledge, {**self._kept(knowledge), **self.values(knowledge, needed)})

    def _kept(self, knowledge: Knowledge) -> dict[Generated, str]:
        if knowledge.copy:
            return self._stored | _known(Revision(outputs=knowledge.copy.outputs))
        return self._stored

    def _prepared(self, knowledge: Knowledge, values: Mapping[Generated, str | None]) -> Outcome:
        outputs = knowledge.learned | as_outputs(values)
        members = {name: it.load() for name, it in knowledge.copy.members.items()} if knowledge.copy else {}
        edit = replace(self._files, outputs=outputs, members=members | knowledge.members)
        old = replace(self._head, intent=_with_overrides(self._head.intent, knowledge))
        return self._changer.prepare(old, edit, "all", refresh=True, everything=True)


def _known(revision: Revision) -> dict[Generated, str]:
    return {each: text for each, text in texts_of(revision) if text is not None}


def _with_overrides(intent: Intent, knowledge: Knowledge) -> Intent:
    if knowledge.copy_is_newer:
        intent = Intent({layer: kinds for layer, kinds in intent.layers.items() if layer == FILES})
    for layer, kinds in knowledge.copy.layers.items() if knowledge.copy else ():
        intent = Intent(intent.layers | {layer: kinds | intent.layers.get(layer, {})})
    for kind, entries in knowledge.overrides.items():
        intent = intent.extended(OVERRIDES, kind, entries)
    return intent


def learned_in(revision: Revision) -> dict[str, dict[str, Any]]:
    generated = set(generated_kinds(revision))
    tables: Mapping[str, Table[Any]] = revision.outputs
    return {kind: dict(table.whole()) for kind, table in tables.items() if kind not in generated}

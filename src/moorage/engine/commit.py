"""A change to a site, checked and propagated as a whole, or refused as a whole."""

import gc
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.errors import Fault, Faults, Position, Stale
from moorage.engine.implied import Implied, ImpliedReader
from moorage.store.intent import FILES, IMPLIED, OVERRIDES, Intent
from moorage.store.revision import HELD, Revision
from moorage.store.sections import HOLDS
from moorage.store.store import Edits, Store
from moorage.views.edits import Context, Given, fitted, refuse_misspelt_labels, with_values
from moorage.views.late_secrets import advice
from moorage.views.migrations import carried_back, carried_over
from moorage.views.model import Template
from moorage.views.outside import Outside
from moorage.views.precedence import is_value_kind
from moorage.views.propagate import Outcome, propagate, with_members
from moorage.views.stored import Views, outputs

if TYPE_CHECKING:
    from moorage.engine.kind import Kind

Kinds = Callable[[Intent], "list[Kind]"]
"""The kinds that have something declared."""


class Declared(NamedTuple):
    """All of one layer's declarations of one kind."""

    entries: dict[str, Any]
    of: Any
    places: Mapping[str, Position] | None = None


class Edit(Struct, frozen=True):
    """A change to a site. An edit of the files' layer replaces that whole layer."""

    layer: str = OVERRIDES
    declarations: dict[str, Declared] = {}
    values: dict[str, Given] = {}
    outputs: dict[str, dict[str, Any]] = {}
    intent: Intent | None = None
    """An intent that replaces the old one, as in a rollback."""
    faults: tuple[Fault, ...] = ()
    """The faults found while reading it, to be reported along with the rest."""
    members: dict[str, list[str]] | None = None
    """By template, the hosts that were found to have it, the longest-serving first."""


def prepare(
    old: Revision,
    edit: Edit,
    kinds: Kinds,
    outside: Outside,
    faults: Faults,
    *,
    everything: bool = False,
    read_implied: ImpliedReader | None = None,
) -> Outcome:
    """The revision that an edit leads to, in memory. It has the old one's number.

    `read_implied` is needed if a kind implies components.
    """
    faults.extend(edit.faults)
    before = Views.of(old)
    new = replace(old, intent=_declared(edit.intent or old.intent, edit))
    if new.intent is not old.intent or edit.layer == FILES:
        new = replace(new, intent=_with_implied(before, new, edit, kinds, read_implied, faults))
    # The same intent may give other templates than it did with the Moorage that stored it.
    if new.intent is not old.intent or edit.layer == FILES or edit.outputs:
        new = replace(new, templates=before.templates.replaced(_templates(new.intent, kinds, faults)))
    after = Views.of(new)
    redeclared = new.intent is not old.intent or after.templates is not before.templates
    if after.templates is not before.templates and not edit.intent:
        new = carried_over(new, before.templates, after.templates, faults)
        for fault in advice(before.templates, after.templates):
            faults.warn(fault.at, fault.message, fault.cure)
    elif edit.intent:
        new = carried_back(new, after.templates, before.templates)
    context = Context(after.templates, after.hosts, faults)
    if edit.layer == FILES:
        refuse_misspelt_labels(edit.values, new.intent, context)
    learned = {kind: outputs(new, kind).updated(entries) for kind, entries in edit.outputs.items()}
    new = replace(new, intent=with_values(new.intent, edit.layer, edit.values, context), outputs=new.outputs | learned)
    if redeclared or learned:
        new = fitted(new, context)
    outcome = propagate(old, new, outside._replace(members=edit.members), faults, everything=everything)
    for kind in kinds(new.intent):
        # Only a site with a kind pays for importing what they share.
        from moorage.engine.kind import Reach

        checked = None if everything or not old.templates else before
        kind.check(
            Views.of(outcome.revision), Reach(checked, outcome.rows, not (everything or redeclared or learned)), faults
        )
    faults.raise_if_any()
    return outcome


def _declared(intent: Intent, edit: Edit) -> Intent:
    if edit.layer == FILES:
        for kind in intent.kinds(FILES) - edit.declarations.keys():
            if not is_value_kind(kind):
                intent = intent.replaced(FILES, kind, {}, None)
    for kind, (entries, of, places) in edit.declarations.items():
        intent = intent.replaced(edit.layer, kind, entries, places, of)
    return intent


def _with_implied(
    before: Views, new: Revision, edit: Edit, kinds: Kinds, read: ImpliedReader | None, faults: Faults
) -> Intent:
    """The intent with the components that its declarations imply now."""
    written = Intent({layer: it for layer, it in new.intent.layers.items() if layer != IMPLIED})

    @cache
    def placed() -> Views:
        # Propagation places them again, and reports the faults.
        templates = before.templates.replaced(_templates(written, kinds, Faults()))
        unplaced = Views.of(replace(new, intent=written, templates=templates))
        return Views.of(with_members(before, unplaced, Faults(), edit.members))

    implied: dict[str, Implied] = {}
    for each in (each for kind in kinds(written) for each in kind.implied(written, placed, faults)):
        if other := implied.get(each.name) or placed().templates.get(each.name):
            message = f"the component name '{each.name}' is needed here, and is taken at {other.at}"
            faults.add(each.at, message, "rename one")
        else:
            implied[each.name] = each
    declared = {}
    if implied:
        assert read
        declared = read(list(implied.values()), faults)
    intent = new.intent
    for kind in intent.kinds(IMPLIED) - declared.keys():
        intent = intent.replaced(IMPLIED, kind, {}, None)
    for kind, entries in declared.items():
        intent = intent.replaced(IMPLIED, kind, entries, None, type(next(iter(entries.values()))))
    return intent


def _templates(intent: Intent, kinds: Kinds, faults: Faults) -> dict[str, Template]:
    templates = dict(intent.merged("template", Template).whole())
    for name, template in templates.items():
        # An owner says what its view holds. Where it runs stays with the files, unless the owner says that too.
        if not template.placement and (filed := intent.declared(FILES, "template", Template).get(name)):
            templates[name] = replace(template, placement=filed.placement)
    for kind in kinds(intent):
        for name, template in kind.declare(intent, faults).items():
            if name in templates:
                message = f"the name '{name}' is taken by what {template.at} declares"
                faults.add(templates[name].at, message, "rename this component")
            templates[name] = template
    return templates


def differs(old: Revision, outcome: Outcome) -> bool:
    new = outcome.revision
    changed_outputs = any(outputs(old, kind).differences(table) for kind, table in new.outputs.items())
    return bool(outcome.rows) or new.intent is not old.intent or changed_outputs


class Committed(NamedTuple):
    old: Revision
    outcome: Outcome
    number: int
    """The number of the new revision, or of the old one if nothing differed."""


def commit(
    store: Store,
    make: Callable[[Revision], Outcome],
    *,
    author: str,
    message: str,
    held: bool = False,
    if_revision: int | None = None,
    edits: Edits | None = None,
    check_wanted: Callable[[], None] = lambda: None,
    longest_turn: float | None = None,
) -> Committed:
    """Store what `make` gives for the newest revision. If another writer is first, it is made again in its turn."""

    def attempt() -> Committed | None:
        old = expect(store.revision(), if_revision)
        outcome = make(old)
        if not differs(old, outcome):
            store.record(edits or {})
            return Committed(old, outcome, old.number)
        number = old.number + 1
        new = replace(outcome.packed(old), number=number, time=time.time(), author=author, message=message, held=held)
        hold = {HOLDS: {str(number): HELD}} if held else {}
        return Committed(old, outcome, number) if store.append(new, {**(edits or {}), **hold}) else None

    def tidy_attempt() -> Committed | None:
        if not (committed := store.despite_pruning(attempt)):
            # A revision and its views point at each other, and the collector is paused during an operation.
            gc.collect(1)
        return committed

    return store.committing(tidy_attempt, check_wanted, longest_turn)


def expect(head: Revision, number: int | None) -> Revision:
    if number is not None and head.number != number:
        cure = f"see what changed with `moorage diff {number} {head.number}`, then try again"
        raise Stale(Fault(None, f"the store is at revision {head.number}, not {number}", cure))
    return head

"""Preparing and storing a change, whatever it came from."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, Literal

from moorage.base.errors import Fault, Faults, InputError
from moorage.engine.commit import Committed, Edit, commit, expect, prepare
from moorage.engine.implied import Implied
from moorage.results.revisions import CommitReport
from moorage.site.history import shown_changes, visible_changes
from moorage.site.workspace import Workspace
from moorage.store.intent import FILES, Intent
from moorage.store.revision import Revision
from moorage.store.store import Edits
from moorage.views.model import Source
from moorage.views.outside import Outside
from moorage.views.propagate import Outcome

if TYPE_CHECKING:
    from moorage.engine.kind import Kind

Generating = Literal["all", "secrets", "none"]


def _read_implied(components: Sequence[Implied], faults: Faults) -> dict[str, dict[str, Any]]:
    from moorage.loader.implied import read_implied

    return read_implied(components, faults)


class Changer:
    """The preparer of one operation's changes, which also stores them. It asks each outside source only once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.warnings: dict[Fault, None] = {}
        self._answers: dict[str, Any] = {}
        self._kinds: dict[str, Kind] = {}

    def kinds(self, intent: Intent, owned: frozenset[str] = frozenset()) -> "list[Kind]":
        """The site's kinds. They stay the same objects, since a kind may keep what it has worked out."""
        return [self._kinds.setdefault(kind.name, kind) for kind in self.workspace.kinds(intent, owned)]

    def prepare(
        self,
        old: Revision,
        edit: Edit,
        generate: Generating = "all",
        *,
        refresh: bool | Collection[str] = False,
        secrets: bool = True,
        everything: bool = False,
    ) -> Outcome:
        workspace = self.workspace
        faults = Faults()
        outside = Outside(generate, self._fetch, refresh, secrets, workspace.vet, workspace.check_wanted)
        try:
            outcome = prepare(old, edit, self.kinds, outside, faults, everything=everything, read_implied=_read_implied)
        except InputError as error:
            from moorage.site.blame import with_owners

            error.faults = error.args = tuple(with_owners(error.faults, old, workspace.owner))
            if edit.layer == FILES:
                error.warnings = (*self.warnings, *faults.warnings)
            raise
        workspace.check_wanted()
        self.warnings |= dict.fromkeys(faults.warnings)
        return outcome

    def store(
        self,
        make: Callable[[Revision], Outcome],
        message: str,
        if_revision: int | None = None,
        held: bool = False,
        edits: Edits | None = None,
    ) -> Committed:
        store = self.workspace.store
        author = self.workspace.author
        return commit(
            store,
            make,
            author=author,
            message=message,
            held=held,
            if_revision=if_revision,
            edits=edits,
            check_wanted=self.workspace.check_wanted,
            longest_turn=self.workspace.longest_turn,
        )

    def rehearse(self, make: Callable[[Revision], Outcome], if_revision: int | None) -> Committed:
        def attempt() -> Committed:
            old = expect(self.workspace.store.revision(), if_revision)
            return Committed(old, make(old), old.number)

        return self.workspace.store.despite_pruning(attempt)

    def report(self, committed: Committed, reveal: bool) -> CommitReport:
        found = visible_changes(committed.old, committed.outcome.revision, committed.outcome.rows)
        return CommitReport(revision=committed.number, changes=shown_changes(found, reveal))

    def tell_warnings(self) -> None:
        for warning in self.warnings:
            self.workspace.notify(f"Warning: {warning}")

    def _fetch(self, source: Source, requests: list[dict[str, Any]]) -> list[Any]:
        keys = [repr((source.folder, source.json, request)) for request in requests]
        if new := {key: request for key, request in zip(keys, requests, strict=True) if key not in self._answers}:
            self._answers.update(zip(new, self.workspace.fetch(source, list(new.values())), strict=True))
        return [self._answers[key] for key in keys]

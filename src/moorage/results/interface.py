"""The methods that `Site` and `RemoteSite` share. `Site` describes them."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, Self

from moorage.results.inventory import SiteInventory
from moorage.results.provenance import Explanation
from moorage.results.reboots import RebootReport
from moorage.results.recovery import RecoveryReport
from moorage.results.revisions import CommitReport, Diff, Pruned, ShownRevision, Transferred, Watched
from moorage.results.runs import Applied, ReconcilerStatus, ShownPlan, SiteStatus
from moorage.results.tokens import NewToken, ShownToken
from moorage.results.views import Rendered

PathLike = str | os.PathLike[str]


class SiteInterface(Protocol):
    """A site, on its store or through a server. The command line knows only this, so mypy holds both to it."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def close(self) -> None: ...

    # The files

    def check(self, *, secrets: bool = ...) -> list[str]: ...

    def render(self, host: str | None = ..., *, reveal: bool = ...) -> Rendered: ...

    def commit(
        self, *, message: str = ..., hold: bool = ..., if_revision: int | None = ..., reveal: bool = ...
    ) -> CommitReport: ...

    # Values

    def get(
        self, key: str, *, host: str | None = ..., at: int | None = ..., reveal: bool = ..., versioned: bool = ...
    ) -> Any: ...

    def set(
        self,
        values: Mapping[str, Any],
        *,
        host: str | None = ...,
        label: str | None = ...,
        dry_run: bool = ...,
        if_revision: int | None = ...,
        hold: bool = ...,
        confirm: Callable[[CommitReport], bool] | None = ...,
        reveal: bool = ...,
    ) -> CommitReport: ...

    def unset(
        self,
        *keys: str,
        host: str | None = ...,
        label: str | None = ...,
        dry_run: bool = ...,
        if_revision: int | None = ...,
        hold: bool = ...,
        reveal: bool = ...,
    ) -> CommitReport: ...

    def rotate(
        self, key: str, *, host: str | None = ..., if_revision: int | None = ..., reveal: bool = ...
    ) -> CommitReport: ...

    def explain(self, key: str, *, host: str | None = ..., at: int | None = ..., reveal: bool = ...) -> Explanation: ...

    def export(self, translator: str | None = ..., *, at: int | None = ..., reveal: bool = ...) -> dict[str, Any]: ...

    def inventory(
        self, hosts: Collection[str] | None = ..., *, site_wide: bool = ..., at: int | None = ..., reveal: bool = ...
    ) -> SiteInventory: ...

    # Owners

    def register(self, definition: Mapping[str, Any], *, if_revision: int | None = ...) -> CommitReport: ...

    def unregister(self, *, if_revision: int | None = ...) -> CommitReport: ...

    def overrule(self, key: str, *, if_revision: int | None = ...) -> CommitReport: ...

    def watch(
        self,
        component: str | None = ...,
        *,
        since: int,
        host: str | None = ...,
        timeout: float = ...,
        grouped: bool = ...,
    ) -> Watched: ...

    # Revisions

    def history(self, limit: int | None = ...) -> list[ShownRevision]: ...

    def diff(self, first: int, second: int | None = ..., *, reveal: bool = ..., grouped: bool = ...) -> Diff: ...

    def revert(
        self, revision: int, *, dry_run: bool = ..., if_revision: int | None = ..., hold: bool = ..., reveal: bool = ...
    ) -> CommitReport: ...

    # Runs

    def plan(self, *, revision: int | None = ..., **options: Any) -> ShownPlan: ...

    def apply(
        self, *, revision: int | None = ..., if_revision: int | None = ..., expect: str | None = ..., **options: Any
    ) -> Applied: ...

    def status(self, **options: Any) -> SiteStatus: ...

    def destroy(self, **options: Any) -> Applied: ...

    def reboot(self, **options: Any) -> RebootReport: ...

    def reboot_status(self) -> RebootReport: ...

    def pause_reboot(self, **options: Any) -> RebootReport: ...

    def stop_reboot(self, **options: Any) -> RebootReport: ...

    # The store

    def prune(self, keep: int) -> Pruned: ...

    def backup(self, path: PathLike) -> Transferred: ...

    def recover(
        self, *, parallel: int = 32, patience: float = 30.0, confirm: Callable[[RecoveryReport], bool] | None = None
    ) -> RecoveryReport: ...

    def restore(self, path: PathLike) -> Transferred: ...

    def copy(self, store: str) -> Transferred: ...

    # Servers

    def create_token(
        self, role: str, *, name: str = ..., lifetime: float | None = ..., secrets: Sequence[str] = ...
    ) -> NewToken: ...

    def tokens(self) -> list[ShownToken]: ...

    def revoke_token(self, identifier: str) -> ShownToken: ...

    def reconciler(self) -> ReconcilerStatus: ...

    def pause_reconciler(self) -> ReconcilerStatus: ...

    def resume_reconciler(self) -> ReconcilerStatus: ...

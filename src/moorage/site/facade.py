"""The public face of a site. Each method imports what it needs, since start-up time counts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from moorage.base.errors import refusal
from moorage.site.workspace import Json, Workspace, operation
from moorage.store.table import REMOVED
from moorage.store.tokens import DEFAULT_LIFETIME

if TYPE_CHECKING:
    from moorage.results.interface import PathLike
    from moorage.results.inventory import SiteInventory
    from moorage.results.provenance import Explanation
    from moorage.results.reboots import RebootReport
    from moorage.results.recovery import RecoveryReport
    from moorage.results.revisions import CommitReport, Diff, Pruned, ShownRevision, Transferred, Watched
    from moorage.results.runs import Applied, ReconcilerStatus, ShownPlan, SiteStatus
    from moorage.results.tokens import NewToken, ShownToken
    from moorage.results.views import Rendered


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class Site:
    """A directory of site files, and its store. Results are what `--json` prints, with keys as attributes too.

    With `owner`, it acts for that component: it can register it and write its settings, and nothing else.
    `notify` is told of warnings. Refused input raises `InputError`, and changes nothing.
    """

    def __init__(
        self,
        path: PathLike = ".",
        store: str | None = None,
        *,
        owner: str | None = None,
        notify: Callable[[str], None] = _to_stderr,
    ) -> None:
        if owner == "":
            raise refusal("the owner's name is empty", "name a component, or leave it out to act as an operator")
        self._workspace = Workspace(Path(path).absolute(), store, owner, notify)

    @classmethod
    def _over(cls, workspace: Workspace) -> Self:
        site = cls.__new__(cls)
        site._workspace = workspace
        return site

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    @operation()
    def check(self, *, secrets: bool = True) -> list[str]:
        """Raise every fault in the files, or give the warnings. Without `secrets`, none is fetched or decrypted."""
        from moorage.site.files import check

        return list(map(str, check(self._workspace.as_operator("check the files"), secrets)))

    @operation()
    def render(self, host: str | None = None, *, reveal: bool = False) -> Rendered:
        """The views that the files and the stored layers give. Nothing is written."""
        from moorage.site.files import render

        return render(self._workspace.as_operator("render the files"), host, reveal)

    @operation()
    def commit(
        self, *, message: str = "", hold: bool = False, if_revision: int | None = None, reveal: bool = False
    ) -> CommitReport:
        """Store the files as a revision, touching no host."""
        from moorage.site.files import commit

        return commit(self._workspace.as_operator("commit the files"), message, hold, if_revision, reveal)

    @operation()
    def get(
        self, key: str, *, host: str | None = None, at: int | None = None, reveal: bool = False, versioned: bool = False
    ) -> Any:
        """A view, a setting or a translator's result. With `versioned`, also the revision and the view's version."""
        from moorage.site.reading import get

        found = get(self._workspace, key, host, at, reveal)
        return found if versioned else found.value

    @operation()
    def set(
        self,
        values: Mapping[str, Any],
        *,
        host: str | None = None,
        label: str | None = None,
        dry_run: bool = False,
        if_revision: int | None = None,
        hold: bool = False,
        confirm: Callable[[CommitReport], bool] | None = None,
        reveal: bool = False,
    ) -> CommitReport:
        """Write values by `COMPONENT.SETTING`. `confirm` is asked if they would hide those of labels or hosts."""
        from moorage.site.writing import ValueWriter

        return ValueWriter(self._workspace, host, label, hold).write(values, dry_run, if_revision, confirm, reveal)

    def unset(
        self,
        *keys: str,
        host: str | None = None,
        label: str | None = None,
        dry_run: bool = False,
        if_revision: int | None = None,
        hold: bool = False,
        reveal: bool = False,
    ) -> CommitReport:
        """Take back what `set` wrote."""
        values = dict.fromkeys(keys, REMOVED)
        return self.set(
            values, host=host, label=label, dry_run=dry_run, if_revision=if_revision, hold=hold, reveal=reveal
        )

    @operation()
    def rotate(
        self, key: str, *, host: str | None = None, if_revision: int | None = None, reveal: bool = False
    ) -> CommitReport:
        """Generate a value anew."""
        from moorage.site.writing import rotate

        return rotate(self._workspace, key, host, if_revision, reveal)

    @operation()
    def register(self, definition: Mapping[str, Any], *, if_revision: int | None = None) -> CommitReport:
        """Declare the owner's component, with the keys that it would have in a file."""
        from moorage.site.registering import register

        return register(self._workspace, dict(definition), if_revision)

    @operation()
    def unregister(self, *, if_revision: int | None = None) -> CommitReport:
        """Withdraw the owner's template and values."""
        from moorage.site.registering import register

        return register(self._workspace, None, if_revision)

    @operation()
    def overrule(self, key: str, *, if_revision: int | None = None) -> CommitReport:
        """Make an owner's link `COMPONENT.SETTING` pending, or withdraw the whole registration of `COMPONENT`."""
        from moorage.site.registering import overrule

        return overrule(self._workspace.as_operator("overrule an owner"), key, if_revision)

    def watch(
        self,
        component: str | None = None,
        *,
        since: int,
        host: str | None = None,
        timeout: float = 0,
        grouped: bool = False,
    ) -> Watched:
        """The component's views that changed after a revision, and why. If none did, wait up to `timeout` seconds."""
        from moorage.site.watching import watch

        return watch(self._workspace, component, since, host, timeout, grouped)

    @operation()
    def explain(self, key: str, *, host: str | None = None, at: int | None = None, reveal: bool = False) -> Explanation:
        """Where a value came from, what it hid, and who uses it."""
        from moorage.site.explaining import explain

        return explain(self._revealing(reveal), key, host, at, reveal)

    def history(self, limit: int | None = None) -> list[ShownRevision]:
        """The revisions, the newest first."""
        from moorage.site.history import history

        return history(self._workspace, limit)

    @operation()
    def diff(self, first: int, second: int | None = None, *, reveal: bool = False, grouped: bool = False) -> Diff:
        """What changed from one revision to another, by default the newest. `grouped` joins equal changes."""
        from moorage.site.history import diff

        return diff(self._revealing(reveal), first, second, reveal, grouped)

    @operation()
    def revert(
        self,
        revision: int,
        *,
        dry_run: bool = False,
        if_revision: int | None = None,
        hold: bool = False,
        reveal: bool = False,
    ) -> CommitReport:
        """Make a new revision with an old one's intent."""
        from moorage.site.writing import revert

        return revert(self._workspace.as_operator("revert"), revision, dry_run, if_revision, hold, reveal)

    @operation()
    def export(self, translator: str | None = None, *, at: int | None = None, reveal: bool = False) -> Json:
        """The overrides as a site file, or the results of the translator `COMPONENT.NAME` by host."""
        from moorage.site.exporting import overrides, translations

        workspace = self._revealing(reveal)
        return translations(workspace, translator, at, reveal) if translator else overrides(workspace, at, reveal)

    @operation()
    def inventory(
        self,
        hosts: Collection[str] | None = None,
        *,
        site_wide: bool = True,
        at: int | None = None,
        reveal: bool = False,
    ) -> SiteInventory:
        """Those of `hosts` that exist, by default all, with their views and translators' results."""
        from moorage.site.inventory import chosen, inventory
        from moorage.views.stored import Views

        views = Views.of(self._revealing(reveal).committed(at))
        return inventory(views, chosen(views, hosts), site_wide, reveal)

    def plan(self, *, revision: int | None = None, **options: Any) -> ShownPlan:
        """What `apply` would do. `options` are the command's, such as `hosts=["web1"]`."""
        from moorage.site.applying import plan
        from moorage.site.options import run_options

        return plan(self._workspace.as_operator("plan"), run_options(options), revision)

    def apply(
        self, *, revision: int | None = None, if_revision: int | None = None, expect: str | None = None, **options: Any
    ) -> Applied:
        """Commit the files, or take a stored revision, and converge. A step that fails is counted, not raised."""
        from moorage.site.applying import apply
        from moorage.site.options import run_options
        from moorage.site.stopping import HoldOnStop

        workspace = self._workspace.as_operator("apply")
        given = run_options(options)
        progress = HoldOnStop(workspace, given.progress)
        return apply(workspace, given._replace(progress=progress), revision, if_revision, expect)

    def status(self, **options: Any) -> SiteStatus:
        """What runs, and what has drifted from the newest revision."""
        from moorage.site.applying import status
        from moorage.site.options import run_options

        return status(self._workspace.as_operator("look at hosts"), run_options(options))

    def destroy(self, **options: Any) -> Applied:
        """Remove what this site made. Whatever holds data needs `allow_destroy`."""
        from moorage.site.applying import destroy
        from moorage.site.options import run_options

        return destroy(self._workspace.as_operator("destroy"), run_options(options))

    def reboot(self, **options: Any) -> RebootReport:
        """Reboot hosts in turn, or go on with an unfinished reboot. `options` are the command's, such as `labels`."""
        from moorage.site.rebooting import reboot, reboot_options

        return reboot(self._workspace.as_operator("reboot hosts"), reboot_options(options))

    def reboot_status(self) -> RebootReport:
        """How far the last reboot has come, host by host. No host is contacted."""
        from moorage.site.rebooting import status

        return status(self._workspace.store)

    def pause_reboot(self, **options: Any) -> RebootReport:
        """Let the hosts that are down come back, and begin no other until the reboot is resumed."""
        from moorage.site.rebooting import halt, reboot_options

        return halt(self._workspace.as_operator("pause a reboot"), "pause", reboot_options(options))

    def stop_reboot(self, **options: Any) -> RebootReport:
        """As `pause_reboot`, but for good."""
        from moorage.site.rebooting import halt, reboot_options

        return halt(self._workspace.as_operator("stop a reboot"), "stop", reboot_options(options))

    def recover(
        self, *, parallel: int = 32, patience: float = 30.0, confirm: Callable[[RecoveryReport], bool] | None = None
    ) -> RecoveryReport:
        """Rebuild a lost store from the files and the hosts. `confirm` is shown what was found, before it is stored."""
        from moorage.site.options import run_options
        from moorage.site.recovering.recovery import recover

        options = run_options({"parallel": parallel, "patience": patience})
        return recover(self._workspace.as_operator("recover"), options, confirm)

    def prune(self, keep: int) -> Pruned:
        """Forget all but the newest revisions."""
        from moorage.results.revisions import Pruned

        store = self._workspace.as_operator("prune").store
        return Pruned(blobs=store.prune(keep), first=store.root().first)

    def backup(self, path: PathLike) -> Transferred:
        """Write the store to a file."""
        from moorage.results.revisions import Transferred
        from moorage.store.transfer import backup

        return Transferred(revision=backup(self._workspace.as_operator("back up").store, Path(path)))

    def restore(self, path: PathLike) -> Transferred:
        """Fill the store, which must be empty, from a backup."""
        from moorage.results.revisions import Transferred
        from moorage.store.transfer import restore

        return Transferred(revision=restore(Path(path), self._workspace.as_operator("restore").store))

    def copy(self, store: str) -> Transferred:
        """Copy the store into an empty one."""
        from moorage.results.revisions import Transferred
        from moorage.store.transfer import copy

        with Site(self._workspace.path, store) as target:
            source = self._workspace.as_operator("copy the store").store
            return Transferred(revision=copy(source, target._workspace.store))

    def create_token(
        self, role: str, *, name: str = "", lifetime: float | None = DEFAULT_LIFETIME, secrets: Sequence[str] = ()
    ) -> NewToken:
        """Make a token for a server, to last so many seconds. An owner may link to the `secrets` of others."""
        from moorage.site import tokens

        return tokens.create(self._workspace.as_operator("make a token"), role, name, lifetime, secrets)

    def tokens(self) -> list[ShownToken]:
        """The tokens that a server accepts, the oldest first."""
        from moorage.site import tokens

        return tokens.listed(self._workspace.as_operator("list the tokens"))

    def revoke_token(self, identifier: str) -> ShownToken:
        """Make a token useless. That of Ceph's managers is replaced, and they get the new one with the next apply."""
        from moorage.site import tokens

        return tokens.revoke(self._workspace.as_operator("revoke a token"), identifier)

    def reconciler(self) -> ReconcilerStatus:
        """What the servers' reconciler is doing, and what it has left."""
        from moorage.site import reconciler_state

        return reconciler_state.shown(self._workspace.store)

    def pause_reconciler(self) -> ReconcilerStatus:
        from moorage.site import reconciler_state

        reconciler_state.pause(self._workspace.as_operator("pause the reconciler").store, self._workspace.author)
        return self.reconciler()

    def resume_reconciler(self) -> ReconcilerStatus:
        from moorage.site import reconciler_state

        reconciler_state.resume(self._workspace.as_operator("resume the reconciler").store)
        return self.reconciler()

    def _revealing(self, reveal: bool) -> Workspace:
        return self._workspace.as_operator("reveal others' secrets") if reveal else self._workspace

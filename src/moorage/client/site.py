"""The twin of `moorage.site.Site`. Its methods are described there."""

import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

from moorage.base.errors import refusal
from moorage.base.results import from_json
from moorage.client.transport import LONG_POLL, Json, Transport, segment
from moorage.results.api import CheckedFiles
from moorage.results.interface import PathLike
from moorage.results.inventory import InventoryPage, SiteInventory
from moorage.results.provenance import Explanation
from moorage.results.reboots import RebootReport
from moorage.results.recovery import RecoveryReport
from moorage.results.revisions import CommitReport, Diff, Pruned, ShownRevision, Transferred, Watched
from moorage.results.runs import Applied, ReconcilerStatus, ShownPlan, SiteStatus
from moorage.results.tokens import CallersToken, NewToken, ShownToken
from moorage.results.views import Rendered, Versioned
from moorage.store.tokens import DEFAULT_LIFETIME
from moorage.views.edits import Typed

T = TypeVar("T")


class RemoteSite:
    """A site, through its server.

    `token` and `ca` default to what the environment names. `owner` is the component that an admin registers.

    `path` is a checkout, whose files are sent where `Site` would read them. Without one, `plan` and `apply` take
    the newest revision.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        path: PathLike | None = None,
        owner: str | None = None,
        ca: str | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        self._server = Transport(url, token, ca, notify or (lambda message: print(message, file=sys.stderr)))
        self._path = None if path is None else Path(path).absolute()
        self._owner = owner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Do nothing, as no connection is kept."""

    def check(self, *, secrets: bool = True) -> list[str]:
        files = self._files(secrets=secrets)
        return self._post(CheckedFiles, "/v1/files/check", files=files, secrets=secrets).warnings

    def render(self, host: str | None = None, *, reveal: bool = False) -> Rendered:
        return self._post(Rendered, "/v1/files/render", files=self._files(), host=host, reveal=reveal)

    def commit(
        self, *, message: str = "", hold: bool = False, if_revision: int | None = None, reveal: bool = False
    ) -> CommitReport:
        options = {"message": message, "hold": hold, "if_revision": if_revision, "reveal": reveal}
        return self._post(CommitReport, "/v1/files/commit", files=self._files(), **options)

    def get(
        self, key: str, *, host: str | None = None, at: int | None = None, reveal: bool = False, versioned: bool = False
    ) -> Any:
        found = self._get(Versioned, f"/v1/values/{segment(key)}", host=host, at=at, reveal=reveal)
        return found if versioned else found.value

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
        body: Json = {"host": host, "label": label, "if_revision": if_revision, "hold": hold, "reveal": reveal}
        body["typed"] = {key: value for key, value in values.items() if type(value) is Typed}
        body["set"] = {key: value for key, value in values.items() if type(value) is not Typed}
        if dry_run or (confirm and not host and not label):
            report = self._post(CommitReport, "/v1/values", **body, dry_run=True)
            if dry_run:
                return report
            if confirm and report.hides and not confirm(report):
                raise refusal("nothing was changed")
        return self._post(CommitReport, "/v1/values", **body)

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
        options = {"dry_run": dry_run, "if_revision": if_revision, "hold": hold, "reveal": reveal}
        return self._post(
            CommitReport, "/v1/values", unset=list(dict.fromkeys(keys)), host=host, label=label, **options
        )

    def rotate(
        self, key: str, *, host: str | None = None, if_revision: int | None = None, reveal: bool = False
    ) -> CommitReport:
        return self._post(
            CommitReport, f"/v1/values/{segment(key)}/rotate", host=host, if_revision=if_revision, reveal=reveal
        )

    def register(self, definition: Mapping[str, Any], *, if_revision: int | None = None) -> CommitReport:
        return from_json(
            CommitReport, self._server.send("PUT", self._own(), {"definition": definition, "if_revision": if_revision})
        )

    def unregister(self, *, if_revision: int | None = None) -> CommitReport:
        return from_json(CommitReport, self._server.send("DELETE", self._own(), None, {"if_revision": if_revision}))

    def overrule(self, key: str, *, if_revision: int | None = None) -> CommitReport:
        return self._post(CommitReport, f"/v1/values/{segment(key)}/overrule", if_revision=if_revision)

    def watch(
        self,
        component: str | None = None,
        *,
        since: int,
        host: str | None = None,
        timeout: float = 0,
        grouped: bool = False,
    ) -> Watched:
        path = f"/v1/components/{segment(component)}" if component else self._own()
        deadline = time.monotonic() + timeout
        while True:
            left = max(deadline - time.monotonic(), 0)
            found = self._get(
                Watched,
                f"{path}/watch",
                since=since,
                host=host,
                timeout=f"{min(left, LONG_POLL):.3f}",
                grouped=grouped or None,
            )
            if found.views or time.monotonic() >= deadline:
                return found
            since = found.revision

    def explain(self, key: str, *, host: str | None = None, at: int | None = None, reveal: bool = False) -> Explanation:
        return self._get(Explanation, f"/v1/values/{segment(key)}/explanation", host=host, at=at, reveal=reveal)

    def history(self, limit: int | None = None) -> list[ShownRevision]:
        # A commit between two pages repeats a revision.
        revisions = from_json(list[ShownRevision], list(self._server.every("/v1/revisions", limit)))
        return list({each.revision: each for each in revisions}.values())

    def diff(self, first: int, second: int | None = None, *, reveal: bool = False, grouped: bool = False) -> Diff:
        return self._get(Diff, "/v1/diff", **{"from": first, "to": second, "reveal": reveal}, grouped=grouped or None)

    def revert(
        self,
        revision: int,
        *,
        dry_run: bool = False,
        if_revision: int | None = None,
        hold: bool = False,
        reveal: bool = False,
    ) -> CommitReport:
        options = {"dry_run": dry_run, "if_revision": if_revision, "hold": hold, "reveal": reveal}
        return self._post(CommitReport, f"/v1/revisions/{segment(revision)}/revert", **options)

    def export(self, translator: str | None = None, *, at: int | None = None, reveal: bool = False) -> Json:
        return self._get(Json, "/v1/export", translator=translator, at=at, reveal=reveal)

    def inventory(
        self,
        hosts: Collection[str] | None = None,
        *,
        site_wide: bool = True,
        at: int | None = None,
        reveal: bool = False,
    ) -> SiteInventory:
        hosts = [hosts] if isinstance(hosts, str) else hosts
        names = None if hosts is None else {*hosts}
        query = {"host": min(names) if names and len(names) == 1 else None, "reveal": reveal, "limit": 1000}
        first = page = self._get(InventoryPage, "/v1/inventory", **query, site_wide=site_wide, at=at)
        found = first.hosts
        while page.next is not None:
            page = self._get(
                InventoryPage, "/v1/inventory", **query, site_wide=False, at=first.revision, offset=page.next
            )
            found |= page.hosts
        chosen = {name: host for name, host in found.items() if names is None or name in names}
        return SiteInventory(format=first.format, revision=first.revision, site=first.site, hosts=chosen)

    def plan(self, *, revision: int | None = None, **options: Any) -> ShownPlan:
        return self._run(ShownPlan, "plan", self._wanted(revision) | options)

    def apply(
        self, *, revision: int | None = None, if_revision: int | None = None, expect: str | None = None, **options: Any
    ) -> Applied:
        return self._run(
            Applied, "apply", self._wanted(revision) | options | {"if_revision": if_revision, "expect": expect}
        )

    def status(self, **options: Any) -> SiteStatus:
        return self._run(SiteStatus, "status", options)

    def destroy(self, **options: Any) -> Applied:
        return self._run(Applied, "destroy", options)

    def reboot(self, **options: Any) -> RebootReport:
        raise refusal("a server does not reboot hosts", "run this without --server, where the store can be reached")

    def reboot_status(self) -> RebootReport:
        return self._get(RebootReport, "/v1/reboot")

    def pause_reboot(self, **options: Any) -> RebootReport:
        return self._post(RebootReport, "/v1/reboot/pause")

    def stop_reboot(self, **options: Any) -> RebootReport:
        return self._post(RebootReport, "/v1/reboot/stop")

    def prune(self, keep: int) -> Pruned:
        return self._post(Pruned, "/v1/store/prune", keep=keep)

    def backup(self, path: PathLike) -> Transferred:
        _needs_the_store("back up")

    def recover(
        self, *, parallel: int = 32, patience: float = 30.0, confirm: Callable[[RecoveryReport], bool] | None = None
    ) -> RecoveryReport:
        _needs_the_store("recover")

    def restore(self, path: PathLike) -> Transferred:
        _needs_the_store("restore")

    def copy(self, store: str) -> Transferred:
        _needs_the_store("copy")

    def create_token(
        self, role: str, *, name: str = "", lifetime: float | None = DEFAULT_LIFETIME, secrets: Sequence[str] = ()
    ) -> NewToken:
        return self._post(NewToken, "/v1/tokens", role=role, name=name, lifetime=lifetime, secrets=secrets)

    def tokens(self) -> list[ShownToken]:
        return from_json(list[ShownToken], list(self._server.every("/v1/tokens")))

    def revoke_token(self, identifier: str) -> ShownToken:
        return from_json(ShownToken, self._server.send("DELETE", f"/v1/tokens/{segment(identifier)}"))

    def reconciler(self) -> ReconcilerStatus:
        return self._get(ReconcilerStatus, "/v1/reconciler")

    def pause_reconciler(self) -> ReconcilerStatus:
        return self._post(ReconcilerStatus, "/v1/reconciler/pause")

    def resume_reconciler(self) -> ReconcilerStatus:
        return self._post(ReconcilerStatus, "/v1/reconciler/resume")

    def _get(self, shape: type[T], path: str, /, **query: Any) -> T:
        return from_json(shape, self._server.get(path, **query))

    def _post(self, shape: type[T], path: str, /, **body: Any) -> T:
        return from_json(shape, self._server.post(path, **body))

    def _own(self) -> str:
        if not self._owner:
            kind, _, subject = self._get(CallersToken, "/v1/whoami").role.partition(":")
            if kind != "owner":
                raise refusal("no component is named, and the token is no owner's", "name one, or give owner=NAME")
            self._owner = subject
        return f"/v1/components/{segment(self._owner)}"

    def _files(self, *, secrets: bool = True) -> Json:
        from moorage.client.files import packed

        if self._path is None:
            raise refusal("there are no site files to send", "run this in the site's directory, or name that with -C")
        return packed(self._path, self._server, secrets=secrets)

    def _wanted(self, revision: int | None) -> Json:
        return {"files": self._files()} if revision is None and self._path else {"revision": revision}

    def _run(self, shape: type[T], kind: str, options: Json) -> T:
        from moorage.client.runs import perform

        return from_json(shape, perform(self._server, kind, options))


def _needs_the_store(verb: str) -> NoReturn:
    raise refusal(f"a server does not {verb} its store", "run this without --server, where the store can be reached")

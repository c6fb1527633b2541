"""What every operation on a site starts from: its files, its store, and the kinds of component."""

import os
import pwd
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from moorage.base.errors import Absent, Fault, InputError, refusal
from moorage.base.memory import uncollected
from moorage.engine.registry import kinds_among
from moorage.store.blobs import MissingBlob
from moorage.store.drivers.urls import open_driver
from moorage.store.intent import Intent
from moorage.store.revision import Revision
from moorage.store.store import Store
from moorage.views.language.scope import LinkError, Missing

if TYPE_CHECKING:
    from moorage.engine.kind import Kind
    from moorage.loader.loading import Loaded
    from moorage.views.model import Source

P = ParamSpec("P")
T = TypeVar("T")

Json = dict[str, Any]

DEFAULT_STORE = ".moorage/store.db"


class Workspace:
    server = ""
    """The name of the server in which this workspace is, if it is in one."""
    longest_turn: float | None = None
    """For how many seconds other writers wait for this one's commit, if less than usual."""

    def __init__(self, path: Path, store: str | None, owner: str | None, notify: Callable[[str], None]) -> None:
        self.path = path
        self.owner = owner
        self.notify = notify
        self.secrets: tuple[str, ...] | None = None
        """The only secrets of others that the owner may link to, if it is bound so."""
        self._base = Path.cwd() if store else path
        self._url = store or None

    @cached_property
    def store(self) -> Store:
        if self._url is None:
            from moorage.loader.store_lookup import named_store

            self._url = named_store(self.path)
        if self._url is None:
            self.load(secrets=False)
        return Store(open_driver(self._url or DEFAULT_STORE, self._base), self.notify)

    def close(self) -> None:
        if store := self.__dict__.pop("store", None):
            store.close()

    def load(self, *, secrets: bool = True) -> "Loaded":
        """Without `secrets`, encrypted values are pending."""
        from moorage.base.age_identities import Identities
        from moorage.loader.loading import load

        loaded = load(self.path, Identities().decrypt_text) if secrets else load(self.path)
        if self._url is None:
            # With a fault in the files, they may name another store than they seem to.
            if not loaded.sure:
                raise InputError(*loaded.edit.faults)
            self._url = loaded.store
        return loaded

    def committed(self, number: int | None = None) -> Revision:
        """A stored revision, by default the newest. Values that later became secret are secret in it too."""
        revision = self.store.revision(number)
        if not revision.number and number is None:
            cure = "run `moorage commit` first, or `moorage recover` if the site's store was lost"
            raise refusal(f"nothing has been committed to {self.store.driver.name}", cure)
        if not number:
            return revision
        from moorage.views.late_secrets import sealed_past

        return sealed_past(revision, self.store.revisions_after(number))

    def kinds(self, intent: Intent, owned: frozenset[str] = frozenset()) -> "list[Kind]":
        """The kinds that have something declared, or a section among `owned`. No other is even imported."""
        return [kind(self.path) for kind in kinds_among(intent.kinds() | owned)]

    @property
    def author(self) -> str:
        if self.owner:
            return f"owner {self.owner}"
        try:
            user = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            user = str(os.getuid())
        return f"{user}@{os.uname().nodename}"

    def vet(self, old: Revision, new: Revision) -> None:
        """Refuse a change that this caller may not make. A server checks that; whoever opens the store may make any."""

    def fetch(self, source: "Source", requests: list[Json]) -> list[Any]:
        from moorage.views.sources import fetch

        return fetch(self.path, source, requests)

    def check_wanted(self) -> None:
        """Raise if the change that is being computed should be given up."""

    def as_operator(self, doing: str) -> "Workspace":
        if self.owner:
            raise refusal(f"the owner of {self.owner} may not {doing}", "open the site without an owner")
        return self


def read_only(read: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Mark a function that writes nothing. It is started again if the revision that it reads is pruned meanwhile."""

    @wraps(read)
    def run(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return read(workspace, *args, **kwargs)
        except MissingBlob:
            return workspace.store.despite_pruning(lambda: read(workspace, *args, **kwargs))

    return run


@contextmanager
def operation() -> Iterator[None]:
    try:
        with uncollected():
            yield
    except LinkError as error:
        raise (Absent if isinstance(error, Missing) else InputError)(Fault(None, error.message, error.cure)) from None

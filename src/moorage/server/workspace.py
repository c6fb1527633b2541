"""A site as one caller may use it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from moorage.base.errors import MissingSshConfig, refusal
from moorage.base.values import Pending
from moorage.loader.encrypted import withhold
from moorage.loader.loading import Loaded, load
from moorage.loader.modules.sources import ModuleSources
from moorage.server import admin_only
from moorage.server.callers import CALLER
from moorage.server.runtime import Runtime
from moorage.server.supplied import SENDER, Supplied, question
from moorage.site.workspace import Json, Workspace
from moorage.store.revision import Revision
from moorage.store.tokens import ADMIN, OWNER, Token
from moorage.views.model import Source
from moorage.views.outside import ENCRYPTED_VALUE, Elsewhere, Unavailable


def own_sources(fetch_local: bool) -> set[str]:
    """The sources that a server may ask itself. Its files, commands and environment may not be the committer's."""
    return {"url", "file", "command"} if fetch_local else {"url"}


_OWNERS_TURN = 3.0
"""An owner can write a link that takes very long to compute, and must not keep operators waiting with it."""


class ServedWorkspace(Workspace):
    """A workspace that has no files but those that were sent. Without a token, it is the server's own."""

    def __init__(self, runtime: Runtime, token: Token | None, notify: Callable[[str], None]) -> None:
        super().__init__(runtime.path, None, token.subject if token and token.kind == OWNER else None, notify)
        self.store = runtime.store
        self.secrets = token.secrets if token and self.owner else None
        self.files: Path | None = None
        self.supplied: Supplied | None = None
        self.precondition: Callable[[Revision], None] = lambda old: None
        self._token = token
        self.longest_turn = _OWNERS_TURN if self.owner else None
        self.server = runtime.name
        self._own_sources = own_sources(runtime.fetch_local)

    @property
    def author(self) -> str:
        return self._token.author if self._token else f"server {self.server}"

    def close(self) -> None:
        """Leave the store open, since all callers share it."""

    def load(self, *, secrets: bool = True) -> Loaded:
        if self.files is None:
            raise refusal("nothing has been committed to the server's store", "run `moorage commit` first")
        decrypt = self._decrypted_by_sender if secrets else withhold
        loaded = load(self.files, decrypt, ModuleSources(self.files, sent=True))
        # What ssh needs is looked for in the server's directory.
        return loaded._replace(warnings=[it for it in loaded.warnings if not isinstance(it, MissingSshConfig)])

    def _decrypted_by_sender(self, token: str) -> str | Pending:
        """A server has no age key. It is pending only while the questions for the sender are being gathered."""
        request = {ENCRYPTED_VALUE: token}
        [answer] = self.fetch(Source(request, ""), [request])
        if type(answer) is Unavailable:
            raise refusal(answer.cause)
        if not isinstance(answer, str | Pending):
            raise refusal(f"{SENDER} must decrypt this value", "see /v1/files/sources")
        return answer

    def fetch(self, source: Source, requests: list[Json]) -> list[Any]:
        if self.supplied and "url" not in source.request:
            return [self.supplied.answer(question(source, request)) for request in requests]
        if self._own_sources & source.request.keys():
            return super().fetch(source, requests)
        return [Elsewhere(SENDER)] * len(requests)

    def check_wanted(self) -> None:
        if caller := CALLER.get():
            caller.check()

    def vet(self, old: Revision, new: Revision) -> None:
        self.precondition(old)
        if self._token and self._token.role != ADMIN:
            admin_only.check(old, new, self.owner)

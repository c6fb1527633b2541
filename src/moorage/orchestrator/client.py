"""Calling whichever backend was chosen."""

import functools
import os
import time
from collections.abc import Callable, Iterable
from typing import Any

from moorage.client import RemoteSite
from moorage.orchestrator.completions import Completion
from moorage.orchestrator.errors import NoOrchestrator, OrchestratorError
from moorage.orchestrator.interface import Orchestrator
from moorage.orchestrator.local import SiteOrchestrator
from moorage.orchestrator.remote import RemoteOrchestrator
from moorage.site import Site

_PAUSE = 0.2
_backend: Orchestrator | None = None


def set_backend(backend: Orchestrator | Site | RemoteSite | str | os.PathLike[str] | None) -> None:
    """Choose what every client in this process calls: a backend, a site, its directory, a server's URL, or nothing."""
    global _backend
    if backend is None or isinstance(backend, Orchestrator):
        _backend = backend
    elif isinstance(backend, RemoteSite) or (isinstance(backend, str) and backend.startswith(("http://", "https://"))):
        _backend = RemoteOrchestrator(backend)
    else:
        _backend = SiteOrchestrator(backend)


class OrchestratorClientMixin(Orchestrator):
    """A client that has every operation, and forwards it to the backend."""

    def _orchestrator_wait(self, completions: Iterable[Completion], timeout: float = 3600) -> None:
        """Wait until reads are complete, and writes persistent or errored."""
        awaited = list(completions)
        deadline = time.monotonic() + timeout
        while any(each.should_wait for each in awaited):
            if time.monotonic() > deadline:
                raise OrchestratorError(f"the orchestrator has not answered within {timeout:g} s; wait again")
            if not self.wait(awaited):
                time.sleep(_PAUSE)


def _forwarded(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def forward(self: Orchestrator, *arguments: Any, **keywords: Any) -> Any:
        if hasattr(self, "_select_orchestrator") and hasattr(self, "remote"):
            if (module := self._select_orchestrator()) is None:
                raise NoOrchestrator
            return self.remote(module, method.__name__, *arguments, **keywords)
        if _backend is None:
            raise NoOrchestrator
        return getattr(_backend, method.__name__)(*arguments, **keywords)

    return forward


for _name, _method in vars(Orchestrator).items():
    if not _name.startswith("_") and _name != "is_orchestrator_module":
        setattr(OrchestratorClientMixin, _name, _forwarded(_method))

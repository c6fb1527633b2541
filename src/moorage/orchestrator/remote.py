"""The backend for a site behind a server, whose reconciler does the work."""

import functools
import inspect
import threading
import time
from collections.abc import Callable, Iterable, Iterator, KeysView, Sequence
from typing import Any

import msgspec

from moorage.base.errors import MoorageError
from moorage.base.results import from_json
from moorage.client import RemoteSite, Unreachable
from moorage.client.transport import error_of
from moorage.orchestrator import wire
from moorage.orchestrator.completions import Completion, Progress, ReadCompletion, WriteCompletion, fail
from moorage.orchestrator.errors import (
    REFUSALS,
    DriveGroupValidationError,
    OrchestratorError,
    OrchestratorValidationError,
)
from moorage.orchestrator.interface import Orchestrator
from moorage.orchestrator.specs import Json
from moorage.orchestrator.writes import services
from moorage.results.commands import Adopted
from moorage.results.operations import DryRun, Rehearsal, Request
from moorage.store.driver import StoreError

_ERRORS = (OrchestratorError, OrchestratorValidationError, DriveGroupValidationError)
_ROUND_SECONDS = 2


class _Asked(Completion):
    def __init__(self, operation: str, arguments: Json) -> None:
        self.operation = operation
        self.arguments = {}
        self.id = ""
        try:
            # The lines of a document that came from a file are known only here.
            for document in (it for it in _listed(arguments.get("specs")) if hasattr(it, "lines")):
                services.parsed(document, arguments.get("source", services.REQUEST))
            self.arguments = {key: _plain(key, value) for key, value in arguments.items()}
        except REFUSALS as error:
            fail(self, error)


class _Read(_Asked, ReadCompletion):
    pass


class _Write(_Asked, WriteCompletion):
    def follow(self, answer: Json) -> None:
        """Take in the server's answer, which is a request, or only the error that refused the write."""
        request = from_json(Request, answer)
        if "id" in request:
            self.id = request.id
            self.result = request.result
            self.is_persistent = True
            self.is_effective = request.effective
            self.progress = Progress(request.progress.fraction, request.progress.message)
        if request.error:
            fail(self, error_of(request.error, _ERRORS))


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def _plain(name: str, value: Any) -> Any:
    """An argument as plain data. It is a copy, since the caller may go on to change its records."""
    value = list(value) if isinstance(value, Iterator | KeysView | range) else value
    return msgspec.to_builtins(wire.packed(value) if name in wire.GROUPS else value)


class RemoteOrchestrator(Orchestrator):
    """The orchestrator of a site behind a server. It sends only in `wait`, and a stored write goes on without it."""

    def __init__(self, site: RemoteSite | str) -> None:
        self._server = (site if isinstance(site, RemoteSite) else RemoteSite(site))._server
        self._unsent: list[_Write] = []
        self._joining = threading.Lock()
        self._trouble = ""

    def available(self) -> tuple[bool, str]:
        return not self._trouble, self._trouble

    def wait(self, completions: Iterable[Completion]) -> bool:
        awaited = list(completions)
        writes = self._take()
        self._trouble = ""
        if writes:
            self._store(writes)
        else:
            unmet = [each for each in awaited if isinstance(each, _Write) and each.id and not each.is_complete]
            for index, write in enumerate(unmet):
                self._follow(write, 0 if index else _ROUND_SECONDS)
        for read in (each for each in awaited if isinstance(each, _Read) and not each.is_complete):
            try:
                found = self._post(read.operation, read.arguments)["result"]
                read.result = wire.result_of(read.operation, found)
                read.progress = Progress(1.0, "done")
            except MoorageError as error:
                fail(read, error)
        return all(each.is_complete for each in awaited)

    def dry_run(self) -> Rehearsal:
        """The plan that the writes made since the last `wait` would give. They are dropped, and nothing changes."""
        writes = self._take()
        for write in writes:
            fail(write, OrchestratorError("this was a dry run, so the write was not stored"))
        return from_json(DryRun, self._post("batch", _batch(writes), dry_run=True)).result

    def adopt(self, names: Sequence[str] = ()) -> Adopted:
        raise OrchestratorValidationError("adopting writes a site file; run it in the checkout, without --server")

    def _take(self) -> list[_Write]:
        with self._joining:
            taken = self._unsent
            self._unsent = []
        return taken

    def _post(self, operation: str, body: Json, **query: Any) -> Any:
        try:
            return self._server.send("POST", f"/v1/orchestrator/{operation}", body, query, _ERRORS)
        except (Unreachable, StoreError) as error:
            self._trouble = str(error)
            raise

    def _store(self, writes: list[_Write]) -> None:
        try:
            for write, request in zip(writes, self._post("batch", _batch(writes))["results"], strict=True):
                write.follow(request)
        except MoorageError as error:
            for write in writes:
                fail(write, error)

    def _follow(self, write: _Write, timeout: float) -> None:
        try:
            write.follow(self._server.get(f"/v1/requests/{write.id}", timeout=timeout))
        except (Unreachable, StoreError) as error:
            # It is stored, and goes on when a server is back.
            self._trouble = str(error)
            write.progress = write.progress._replace(message=self._trouble)
            time.sleep(timeout)
        except MoorageError as error:
            fail(write, error)


def _batch(writes: list[_Write]) -> Json:
    return {"writes": [{"operation": each.operation, "arguments": each.arguments} for each in writes]}


def _sent(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def ask(self: RemoteOrchestrator, *arguments: Any, **keywords: Any) -> Completion:
        given = dict(inspect.signature(method).bind(self, *arguments, **keywords).arguments)
        del given["self"]
        if name in wire.READS:
            return _Read(name, given)
        if not (write := _Write(name, given)).is_errored:
            with self._joining:
                self._unsent.append(write)
        return write

    return ask


for _name, _method in (wire.READS | wire.WRITES).items():
    setattr(RemoteOrchestrator, _name, _sent(_name, _method))

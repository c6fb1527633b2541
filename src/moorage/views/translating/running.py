"""Running a translator on each host, and answering what it reads."""

from collections.abc import Callable, Iterable
from typing import Any

from moorage.views.language.links import Link
from moorage.views.language.scope import LinkError, Scope, Withheld
from moorage.views.link_scope import LinkScope
from moorage.views.model import TranslatorCode
from moorage.views.records import Record
from moorage.views.translating.messages import HOST, MEMBERS, VIEW, Answers, Keys, Load, Loaded, Path, Translate
from moorage.views.translating.processes import Process, borrowed


def describe(module: str, name: str, files: dict[str, str]) -> TranslatorCode:
    with borrowed() as process:
        loaded = _load(process, Load(module, name, files))
    return TranslatorCode(module, name, loaded.version, loaded.accepts, files, loaded.digest)


def translate(
    code: TranslatorCode, scope: LinkScope, owner: str, hosts: list[str], attempt: Callable[[Link, str], Any]
) -> list[Any]:
    with borrowed() as process:
        try:
            _load(process, Load(code.module, code.name, code.files))
        except LinkError as error:
            return [LinkError(error.message, error.cure)] * len(hosts)
        link = Link(_Translation(process, scope, owner, code).run, ())
        return [attempt(link, host) for host in hosts]


def _load(process: Process, request: Load) -> Loaded:
    done = process.call(request, lambda path: None)
    if done.error:
        raise done.error
    loaded: Loaded = done.value
    return loaded


class _Translation:
    """One translator's run over its hosts.

    To save round trips, what was read on one host or member is sent unasked for the others.

    That adds nothing to what the result is noted to depend on, since reads are noted for all hosts together.
    """

    def __init__(self, process: Process, scope: LinkScope, owner: str, code: TranslatorCode) -> None:
        self._process, self._scope, self._owner = process, scope, owner
        self._accepted = sorted({owner, *code.accepts} - {"self"})
        self._usual: list[Path] = []
        self._records: dict[Path, Any] = {}
        self._withheld: Withheld | None = None

    def run(self, scope: Scope) -> Any:
        self._records, self._withheld = {}, None
        done = self._process.call(Translate(self._owner, self._accepted, self._readable(self._usual)), self._reply)
        if self._withheld:
            raise self._withheld
        scope.secret = done.secret
        if done.error:
            raise done.error
        return done.value

    def _reply(self, path: Path) -> Answers | LinkError | None:
        try:
            answers = {path: self._answer(path)}
        except Withheld as withheld:
            self._withheld = withheld
            return None
        except LinkError as error:
            return error
        if path[0] != MEMBERS:
            self._usual.append(path)
        elif len(path) > 2:
            count = len(self._scope.members(path[1]))
            answers |= self._readable((*path[:2], index, *path[3:]) for index in range(count))
        return answers

    def _readable(self, paths: Iterable[Path]) -> Answers:
        answers = {}
        for path in paths:
            try:
                answers[path] = self._answer(path)
            except (LinkError, Withheld):
                continue
        return answers

    def _answer(self, path: Path) -> tuple[Any, bool]:
        value = self._at(path)
        secret, self._scope.secret = self._scope.secret, False
        if isinstance(value, Record):
            self._records[path] = value
            return Keys(tuple(value), tuple(value.unlisted)), False
        if path[0] == MEMBERS and len(path) == 2:
            return len(value), False
        return value, secret

    def _at(self, path: Path) -> Any:
        if (record := self._records.get(path[:-1])) is not None:
            return record[path[-1]]
        if path == (HOST,):
            return self._scope.read("host", None)
        if len(path) == 2 and path[0] == VIEW:
            return self._scope.view(path[1])
        if len(path) == 2 and path[0] == MEMBERS:
            return self._scope.members(path[1])
        return self._at(path[:-1])[path[-1]]

"""Having a template rendered for one host, and answering what it reads."""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any

import msgspec

from moorage.base.errors import listing
from moorage.base.values import Pending, Secret, revealed
from moorage.tasks.dialect import names
from moorage.tasks.dialect.inventory import Inventory, Variables
from moorage.tasks.dialect.mappings import NOTHING, Fetched
from moorage.tasks.dialect.messages import KEYS, PROGRAM, Answer, Failure, File, Is, Program, Result
from moorage.tasks.dialect.worker.job import Render
from moorage.tasks.model import Task
from moorage.views.language.scope import BROKEN, FileError, LinkError, Overrun, Scope, Withheld
from moorage.views.records import Record
from moorage.views.site_filters.model import code_of
from moorage.views.stored import ABSENT
from moorage.views.translating.jobs import CPU_SECONDS, run_job
from moorage.views.translating.messages import Path

_MOST_RESULTS = 32
_PLAIN = frozenset((str, int, bool, list, dict))
_ABSENT = Answer(Is.ABSENT)
_encode = msgspec.msgpack.Encoder().encode


class Template:
    """One task's template, on all the hosts of one inventory."""

    def __init__(self, task: Task, inventory: Inventory) -> None:
        assert task.source
        self.task = task
        self._inventory = inventory
        main = File(task.places["content"].file, revealed(task.args["content"]))
        included = {
            name: File(each.path, revealed(each.text), type(each.text) is Secret)
            for name, each in task.source.included.items()
        }
        code = code_of(inventory.views.templates[inventory.component])
        self._program = Program(main, included, code, not task.source.name)
        self._digest = hashlib.sha256(pickle.dumps(self._program)).hexdigest()
        self._usual: list[Path] = [(name,) for name in task.source.variables if name not in names.SHARED]
        """What it is likely to read of its own host. That is sent unasked, to save round trips."""
        self._results: dict[Any, Result] = {}

    def evaluate(self, scope: Scope, variables: Variables) -> str:
        """As a link would: in a preview it gives the masked text, and otherwise notes a secret in `scope`."""
        result = self._result(variables)
        scope.secret = result.secret
        if result.failures:
            raise self._error(result.failures)
        if scope.preview and (result.secret or result.pending):
            return result.shown
        if result.pending:
            raise Withheld(BROKEN if result.pending == BROKEN else result.pending)
        return result.text

    def _result(self, variables: Variables) -> Result:
        """Hosts on which it reads the same share one rendering."""
        plain, others = self._likely(variables)
        key = plain, pickle.dumps(others)
        if key in self._results:
            return self._results[key]
        expected = len(self._usual)

        def reply(path: Path) -> Any:
            if path == PROGRAM:
                return self._program
            if path[0] not in names.SHARED:
                self._usual.append(path)
            return _answer(_at(variables, path))

        result: Result = run_job(Render(self._digest, self._inventory.token, plain, others, CPU_SECONDS), reply)
        if len(self._usual) == expected:
            if len(self._results) == _MOST_RESULTS:
                self._results.clear()
            self._results[key] = result
        return result

    def _likely(self, variables: Variables) -> tuple[bytes, dict[Path, Answer]]:
        """The variables that are plain data, packed together; and the answers for the rest."""
        plain, others = {}, {}
        for path in self._usual:
            value = _at(variables, path)
            if len(path) == 1 and type(value) in _PLAIN:
                plain[path[0]] = value
            else:
                others[path] = _answer(value)
        return _encode(plain), others

    def _error(self, failures: tuple[Failure, ...]) -> LinkError:
        first = failures[0]
        message, cure = first.error.message, first.error.cure
        if first.undefined:
            cure = self._inventory.cure_for(first.undefined)
            more = dict.fromkeys(str(each.undefined[0]) for each in failures if len(each.undefined) == 1)
            more.pop(str(first.undefined[0]), None)
            message += f", as {'is' if len(more) == 1 else 'are'} {listing(list(more), 20)}" if more else ""
        is_elsewhere = first.file != self._program.main.path
        if isinstance(first.error, Overrun):
            return Overrun(message, cure, 1 if is_elsewhere else first.line)
        return (
            FileError(message, cure, first.line, first.file) if is_elsewhere else LinkError(message, cure, first.line)
        )


def _at(variables: Variables, path: Path) -> Any:
    """A refusal is given as its error."""
    value: Any = variables
    try:
        for key in path:
            if type(value) is not Variables:
                return ABSENT
            value = list(value.names()) if key is KEYS else value.fetch(key)
    except LinkError as error:
        return error
    return value


def _answer(value: Any) -> Answer:
    if value is ABSENT:
        return _ABSENT
    if type(value) is Secret:
        return Answer(Is.SECRET, _encode(value.reveal()))
    if type(value) is Pending:
        return Answer(Is.PENDING, value)
    if type(value) is Variables:
        return Answer(Is.MAPPING)
    if isinstance(value, LinkError):
        return Answer(Is.REFUSED, (value.message, value.cure))
    return Answer(Is.PLAIN, _encode(value))


def of_record(record: Record) -> Variables:
    """For a record whose values are not opened."""

    def fetch(key: Any) -> Any:
        try:
            return record.get(key, ABSENT)
        except Withheld as withheld:
            return withheld.value

    return Variables(fetch, lambda: record)


def for_a_link(value: Any, opened: Callable[[Any], Any]) -> Any:
    """A variable as the links in a task's other keys see it."""
    if type(value) is not Variables:
        return NOTHING if value is ABSENT else opened(value)

    def has(key: Any) -> bool:
        found = value.fetch(key)
        return (opened(found) if type(found) is Pending else found) is not ABSENT

    return Fetched((), lambda key: for_a_link(value.fetch(key), opened), has, value.names)

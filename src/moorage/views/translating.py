"""Loading and running translators."""

import builtins
import importlib
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any, TypeVar

from moorage.base.errors import suggest
from moorage.translators import Inputs, Translator
from moorage.views.language.links import Link
from moorage.views.language.scope import LinkError, Scope, Withheld, plain
from moorage.views.link_scope import LinkScope
from moorage.views.model import Template, TranslatorCode
from moorage.views.records import Record

T = TypeVar("T")

DEADLINE = 20.0


def load_class(module: str, name: str, files: dict[str, str]) -> type[Translator]:
    """`module` is one of `files`, which may import each other by their bare names, or else it is installed."""

    def load(progress: Callable[[], None]) -> Any:
        try:
            return _Importer(files).load(module) if files else importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise _failure("loading it", error, files, secret=False) from None

    found = getattr(loaded := _within_deadline(load), name, None)
    if not isinstance(found, type) or not issubclass(found, Translator):
        known = [
            key for key, value in vars(loaded).items() if isinstance(value, type) and issubclass(value, Translator)
        ]
        cure = suggest(name, known) if found is None else "derive it from a class of moorage.translators"
        raise LinkError(f"{module} has no translator '{name}'", cure)
    return found


class _Importer:
    """Keeps a site's modules out of `sys.modules`, so that two revisions or sites never see each other's."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files
        self._by_name = {PurePosixPath(file).stem: file for file in files}
        self._loaded: dict[str, ModuleType] = {}

    def load(self, file: str) -> ModuleType:
        if file not in self._loaded:
            module = self._loaded[file] = ModuleType(__name__)
            module.__dict__["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self._files[file], file, "exec"), module.__dict__)
        return self._loaded[file]

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        file = self._by_name.get(name.rpartition(".")[2])
        is_ours = file and (name in self._by_name or f"/{file}".endswith(f"/{name.replace('.', '/')}.py"))
        return self.load(file) if file and is_ours else __import__(name, *args, **kwargs)


def version_problems(code: TranslatorCode, owner: str, templates: Mapping[str, Template]) -> Iterator[LinkError]:
    for name, versions in code.accepts.items():
        component = owner if name == "self" else name
        if component not in templates:
            yield LinkError(f"it accepts '{component}', and there is no such component", suggest(component, templates))
        elif "*" not in versions and (found := templates[component].version) not in versions:
            message = f"it accepts version {' or '.join(versions)} of {component}, which is at version {found}"
            yield LinkError(message, "update the translator and its 'accepts'")


def translate(
    code: TranslatorCode, scope: LinkScope, owner: str, hosts: list[str], attempt: Callable[[Link, str], Any]
) -> list[Any]:
    def on_each_host(progress: Callable[[], None]) -> list[Any]:
        values = []
        for host in hosts:
            progress()
            values.append(attempt(Link(run, ()), host))
        return values

    def run(_: Scope) -> Any:
        try:
            return plain(translator().translate(_Inputs(scope, owner, code)))
        except (LinkError, Withheld):
            raise
        except (Exception, SystemExit) as error:
            failure = _failure(code.name, error, code.files, secret=scope.secret)
            # The message has left out whatever could be secret, and still says where the translator failed.
            scope.secret = False
            raise failure from None

    try:
        translator = load_class(code.module, code.name, code.files)
        return _within_deadline(on_each_host)
    except LinkError as error:
        return [LinkError(error.message, error.cure)] * len(hosts)


class _Inputs(Inputs):
    def __init__(self, scope: LinkScope, owner: str, code: TranslatorCode) -> None:
        self.component, self._scope = owner, scope
        self._accepted = sorted({owner, *code.accepts} - {"self"})

    def __getitem__(self, component: str) -> Mapping[str, Any]:
        return _copying(self._scope.view(self._accept(component)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._accepted)

    def __len__(self) -> int:
        return len(self._accepted)

    @property
    def host(self) -> Mapping[str, Any]:
        return _copying(self._scope.read("host", None))

    def members(self, component: str) -> list[Mapping[str, Any]]:
        return [_copying(view) for view in self._scope.members(self._accept(component))]

    def _accept(self, component: str) -> str:
        if component not in (*self._accepted, "self"):
            raise LinkError(f"it reads {component} without accepting a version of it", "add that to its 'accepts'")
        return self.component if component == "self" else component


def _copying(record: Record) -> Record:
    """Views share their values, so a translator gets copies to do with as it likes."""
    return record.through(lambda value: _copying(value) if isinstance(value, Record) else plain(value))


def _failure(doing: str, error: BaseException, files: dict[str, str], *, secret: bool) -> LinkError:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.lineno:
        frames.append((error.filename or "", error.lineno))
    file, line = next((frame for frame in reversed(frames) if frame[0] in files), frames[-1])
    cause = "(its text is not shown, since it read a secret)" if secret else getattr(error, "msg", error)
    return LinkError(f"{doing} raised {type(error).__name__} at {file}:{line}: {cause}", "mend the translator")


def _within_deadline(work: Callable[[Callable[[], None]], T]) -> T:
    """Run a user's code, which must report progress in time. Python cannot stop it, so it is left behind."""
    results: list[T] = []
    errors: list[BaseException] = []
    last = [time.monotonic()]

    def run() -> None:
        try:
            results.append(work(lambda: last.__setitem__(0, time.monotonic())))
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    with redirect_stdout(sys.stderr):
        thread.start()
        while thread.is_alive() and (left := last[0] + DEADLINE - time.monotonic()) > 0:
            thread.join(left)
    if errors:
        raise errors[0]
    if not results:
        raise LinkError(f"it did not end within {DEADLINE:g} s", "a translator only computes; fetch with 'from'")
    return results[0]

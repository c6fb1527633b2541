"""The process that loads and runs translators."""

import builtins
import hashlib
import importlib
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from moorage.base.errors import suggest
from moorage.translators import Translator
from moorage.views.language.scope import LinkError, Withheld, plain
from moorage.views.translating.inputs import Reader, RemoteInputs
from moorage.views.translating.messages import Ask, Done, Job, Load, Loaded, Translate, receive, send


def serve(descriptor: int, seconds: float) -> None:
    """Answer until the other side closes. Should that die while a translator runs, an alarm ends this process."""

    def exchange(message: Any) -> Any:
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        send(channel, message)
        reply = receive(channel)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return reply

    with socket.socket(fileno=descriptor) as channel, suppress(EOFError, ConnectionError):
        channel.set_inheritable(False)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        session, request = _Session(exchange), exchange(Done())
        while True:
            request = exchange(session.answer(request))


class _Session:
    def __init__(self, exchange: Callable[[Any], Any]) -> None:
        self._exchange = exchange
        self._reader = Reader(exchange)
        self._code, self._translator = Load("", "", {}), Translator

    def answer(self, request: Load | Translate | Job) -> Done:
        if isinstance(request, Load):
            return self.load(request)
        if isinstance(request, Translate):
            return self.translate(request)
        try:
            return Done(request.run(self._ask))
        except LinkError as error:
            return Done(error=error)

    def _ask(self, path: tuple[Any, ...]) -> Any:
        """A job that ran out of time between a question and its answer would leave that to be taken for a request."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])
        try:
            return self._exchange(Ask(path))
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])

    def load(self, code: Load) -> Done:
        self._code, self._reader = code, Reader(self._exchange)
        try:
            self._translator = _load_class(code)
            return Done(Loaded(str(self._translator.version), _accepts(self._translator), _digest(self._translator)))
        except LinkError as error:
            return Done(error=error)

    def translate(self, request: Translate) -> Done:
        reader = self._reader
        reader.begin(request.known)
        try:
            value = plain(self._translator().translate(RemoteInputs(reader, request.component, request.accepted)))
        except Withheld:
            return Done()
        except LinkError as error:
            return Done(error=error, secret=reader.secret)
        except (Exception, SystemExit) as error:
            return Done(error=_failure(self._code.name, error, self._code.files, secret=reader.secret))
        return Done(value, secret=reader.secret)


def _load_class(code: Load) -> type[Translator]:
    """The translator's class.

    Its module is one of the site's files, which may import each other by bare names, or is installed.
    """
    importlib.invalidate_caches()
    try:
        loaded = _Importer(code.files).load(code.module) if code.files else importlib.import_module(code.module)
    except (Exception, SystemExit) as error:
        raise _failure("loading it", error, code.files, secret=False) from None
    known = {key: it for key, it in vars(loaded).items() if isinstance(it, type) and issubclass(it, Translator)}
    found = getattr(loaded, code.name, None)
    if not isinstance(found, type) or not issubclass(found, Translator):
        cure = suggest(code.name, known) if found is None else "derive it from a class of moorage.translators"
        raise LinkError(f"{code.module} has no translator '{code.name}'", cure)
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


def _accepts(translator: type[Translator]) -> dict[str, tuple[str, ...]]:
    try:
        return {
            str(component): (str(versions),) if isinstance(versions, str | int) else tuple(map(str, versions))
            for component, versions in translator.accepts.items()
        }
    except (AttributeError, TypeError):
        message = f"{translator.__name__}.accepts is not a mapping of versions"
        raise LinkError(message, 'write it as in {"db": ["1", "2"]}') from None


def _digest(translator: type[Translator]) -> str:
    """A digest of the installed code that a translator is made of, so that an upgrade has it run again."""
    digest = hashlib.sha256()
    for base in translator.__mro__:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and not base.__module__.startswith("moorage."):
            with suppress(OSError):
                digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:16]


def _failure(doing: str, error: BaseException, files: dict[str, str], *, secret: bool) -> LinkError:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.lineno:
        frames.append((error.filename or "", error.lineno))
    file, line = next((frame for frame in reversed(frames) if frame[0] in files), frames[-1])
    cause = "(its text is not shown, since it read a secret)" if secret else getattr(error, "msg", error)
    return LinkError(f"{doing} raised {type(error).__name__} at {file}:{line}: {cause}", "mend the translator")

"""Loading a site's filters from a revision's copy of their files."""

import builtins
import traceback
from collections.abc import Callable
from importlib.util import resolve_name
from types import ModuleType
from typing import Any, NamedTuple

from moorage.views.language.scope import LinkError
from moorage.views.site_filters.model import FilterCode
from moorage.views.site_filters.stand_ins import STAND_INS

Functions = dict[str, Callable[..., Any]]
_MOST_KEPT = 16


class Plugins(NamedTuple):
    filters: Functions
    tests: Functions


_loaded: dict[str, Plugins] = {}


def plugins_of(code: FilterCode) -> Plugins:
    if code.digest not in _loaded:
        if len(_loaded) == _MOST_KEPT:
            _loaded.clear()
        _loaded[code.digest] = _load(code)
    return _loaded[code.digest]


def _load(code: FilterCode) -> Plugins:
    importer = _Importer(code)
    plugins = Plugins({}, {})
    for file in code.plugins:
        try:
            module = importer.run(ModuleType(__name__), file)
            if hasattr(module, "FilterModule"):
                plugins.filters.update(module.FilterModule().filters())
            if hasattr(module, "TestModule"):
                plugins.tests.update(module.TestModule().tests())
        except (Exception, SystemExit) as error:
            cause = raised(error, code)
            raise LinkError(f"loading {file} {cause}", _cure(error, cause)) from None
    if code.plugins and not any(plugins):
        raise LinkError("no file defines any", "give one a class FilterModule, whose filters() gives them by name")
    return plugins


def _cure(error: BaseException, cause: str) -> str:
    cure = "install it beside Moorage" if isinstance(error, ModuleNotFoundError) else "mend the file"
    return f"{cure}, or empty __init__.py if the filters need nothing of it" if "/__init__.py:" in cause else cure


def raised(error: BaseException, code: FilterCode) -> str:
    """What went wrong, and in which line of the site's files."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
    places = [f" at {file}:{line}" for file, line in frames if file in code.files]
    return f"raised {type(error).__name__}{''.join(places[-1:])}: {getattr(error, 'msg', error)}"


class _Importer:
    """Keeps a site's modules out of `sys.modules`, so that two revisions or sites never see each other's."""

    def __init__(self, code: FilterCode) -> None:
        self._code = code
        self._modules: dict[str, ModuleType] = {}
        names = [name.split(".") for name in (*code.modules, *STAND_INS)]
        self._ours = {".".join(parts[:length]) for parts in names for length in range(1, len(parts) + 1)}

    def run(self, module: ModuleType, file: str) -> Any:
        module.__dict__["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(self._code.files[file], file, "exec"), module.__dict__)
        return module

    def _module(self, name: str) -> ModuleType:
        package, _, last = name.rpartition(".")
        parent = self._module(package) if package else None
        if name not in self._modules:
            module = self._modules[name] = ModuleType(__name__)
            module.__dict__.update(STAND_INS.get(name, {}))
            if file := self._code.modules.get(name):
                module.__package__ = name if file.endswith("/__init__.py") else package
                self.run(module, file)
            if parent:
                setattr(parent, last, module)
        return self._modules[name]

    def _import(self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level:
            name = resolve_name("." * level + name, scope.get("__package__"))
        if name not in self._ours:
            return __import__(name, fromlist=fromlist)
        module = self._module(name)
        for inner in (f"{name}.{each}" for each in fromlist or () if not hasattr(module, each)):
            if inner in self._ours:
                self._module(inner)
            elif name.startswith("ansible"):
                return __import__(name, fromlist=fromlist)
        return module if fromlist else self._module(name.partition(".")[0])

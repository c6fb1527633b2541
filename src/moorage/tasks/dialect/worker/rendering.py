"""One pass over a template, for one host: the real one, or a preview that is given no secret."""

import traceback
from typing import Any, NamedTuple

import jinja2

from moorage.base.errors import suggest
from moorage.base.values import MASK, Pending, Secret
from moorage.tasks.dialect.messages import Failure, File
from moorage.tasks.dialect.syntax import has_markup, without_header
from moorage.tasks.dialect.worker.compiler import OUTSIDE
from moorage.tasks.dialect.worker.environment import SEES_VARIABLES, Environment
from moorage.tasks.dialect.worker.library import Library
from moorage.tasks.dialect.worker.reads import Reads, Refused
from moorage.tasks.dialect.worker.values import Masked, Place, UndefinedError, as_text, concat
from moorage.views.language.scope import MAX_SIZE, FileError, LinkError, Withheld, plain, too_large
from moorage.views.translating.jobs import OutOfTime, overrun

_MOST_FAILURES = 100


class Hidden(NamedTuple):
    """In a preview, the value of a name that a masked statement may have set."""

    cause: Pending | Secret

    @property
    def mask(self) -> Masked:
        return Masked(MASK if type(self.cause) is Secret else repr(self.cause))


class Rendering:
    def __init__(self, library: Library, reads: Reads, *, preview: bool) -> None:
        self.reads = reads
        self.failures: list[Failure] = []
        """Those that a preview has masked and gone on from."""
        self._library = library
        self._preview = preview
        self._changed: dict[int, tuple[Any, Hidden]] = {}

    def text(self) -> str:
        self._library.forget_modules()
        text = as_text(self._value(self._library.program.main, {}))
        if len(text) > MAX_SIZE:
            raise too_large()
        return str(plain(text))

    def looked_up(self, name: str, variables: dict[str, Any]) -> Any:
        return self._value(self._file(name), {"template_path": name} | variables)

    def included(self, name: str, environment: Environment) -> jinja2.Template:
        file = self._file(name)
        return self._library.template(environment, file, file.text, 0)

    def _file(self, name: str) -> File:
        if (file := self._library.program.included.get(name)) is None:
            raise jinja2.TemplateNotFound(name)
        if file.secret:
            self.reads.open_secret()
        return file

    def _value(self, file: File, variables: dict[str, Any]) -> Any:
        if not has_markup(file.text):
            return file.text
        body, options, offset = without_header(file.text)
        environment = self._library.environment(options, self._preview)
        environment.rendering = self
        template = self._library.template(environment, file, body, offset)
        value = concat(template.root_render_func(template.new_context({SEES_VARIABLES: True} | variables)))
        if not isinstance(value, str):
            return value
        # Jinja drops a final newline, and Ansible puts back as many as the text now lacks.
        lacking = _final_newlines(body) - _final_newlines(value)
        return concat([value, "\n" * lacking]) if lacking > 0 else value

    def seen(self, value: Any) -> Any:
        if type(value) is Hidden:
            raise Withheld(value.cause)
        if id(value) in self._changed:
            raise Withheld(self._changed[id(value)][1].cause)
        return value

    def hide(self, error: Exception | Withheld, changed: dict[str, Any]) -> Hidden:
        """`changed` holds, by name, what the statement that raised this might have changed."""
        if isinstance(error, MemoryError):
            raise error
        if not isinstance(error, Withheld) and len(self.failures) < _MOST_FAILURES:
            self.failures.append(self.failure(error))
        hidden = Hidden(error.value if isinstance(error, Withheld) else Secret(None))
        for name, value in changed.items():
            if value is OUTSIDE:
                value = self.reads.opened.get(name)
            if value is not None:
                self._changed[id(value)] = value, hidden
        return hidden

    def failure(self, error: BaseException) -> Failure:
        file, line = _place_of(error) or (self._library.program.main.path, 1)
        if isinstance(error, UndefinedError):
            file, line = error.place or (file, line)
            return Failure(error.explained(), file, line, error.variable)
        if isinstance(error, FileError):
            file, line = error.file, error.line
        explained = self._explained(error)
        return Failure(explained, file, line, refused=isinstance(error, Refused))

    def _explained(self, error: BaseException) -> LinkError:
        if isinstance(error, FileError | Refused):
            return LinkError(error.message, error.cure)
        if isinstance(error, LinkError):
            return error
        if isinstance(error, OutOfTime | MemoryError):
            return overrun(error)
        if isinstance(error, RecursionError):
            return LinkError("this calls or includes itself too deeply", "simplify it")
        if isinstance(error, jinja2.TemplateNotFound):
            otherwise = "a computed name can mean only a *.j2 file at or below the directory of the task's template"
            cure = suggest(str(error.name), self._library.program.included, otherwise=otherwise)
            return LinkError(f"there is no template '{error.name}'", cure)
        return LinkError(f"this cannot be computed: {error}", "check the types of its values")


def _final_newlines(text: str) -> int:
    return len(text) - len(text.rstrip("\n"))


def _place_of(error: BaseException) -> Place | None:
    """The innermost line of a template that was running."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if template := frame.f_globals.get("__jinja_template__"):
            return template.name, template.get_corresponding_lineno(line)
    return None

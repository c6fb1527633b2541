"""One program's files, compiled when they are first needed and kept for the next host."""

from typing import Any

import jinja2
from jinja2 import nodes

from moorage.tasks.dialect.messages import File, Program
from moorage.tasks.dialect.names import SELF
from moorage.tasks.dialect.syntax import not_jinja
from moorage.tasks.dialect.worker.calling import Registry
from moorage.tasks.dialect.worker.environment import Environment
from moorage.tasks.dialect.worker.functions import FILTERS, TESTS
from moorage.views.language.scope import FileError
from moorage.views.site_filters.importing import plugins_of


class Library:
    def __init__(self, program: Program) -> None:
        self.program = program
        plugins = plugins_of(program.code)
        self._filters = Registry("filter", FILTERS, plugins.filters, program.code)
        self._tests = Registry("test", TESTS, plugins.tests, program.code)
        self._environments: dict[tuple[Any, ...], Environment] = {}
        self._templates: dict[tuple[Environment, str, int], jinja2.Template] = {}

    def environment(self, options: dict[str, Any], preview: bool) -> Environment:
        key = (preview, *options.items())
        if key not in self._environments:
            environment = self._environments[key] = Environment(options, preview=preview)
            environment.filters = self._filters
            environment.tests = self._tests  # type: ignore[assignment]
        return self._environments[key]

    def template(self, environment: Environment, file: File, body: str, offset: int) -> jinja2.Template:
        """`body` is the file's text, less the `offset` lines of its header."""
        key = environment, file.path, offset
        if key not in self._templates:
            self._templates[key] = self._compiled(environment, file, body, offset)
        return self._templates[key]

    def forget_modules(self) -> None:
        """Jinja keeps what `import` gives, and one host's template may have changed a list in it."""
        for template in self._templates.values():
            template._module = None

    def _compiled(self, environment: Environment, file: File, body: str, offset: int) -> jinja2.Template:
        try:
            tree = environment.parse(body)
        except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError, ValueError) as error:
            raise _in_file(error, file, offset) from None
        renamed = self.program.is_content and file is self.program.main
        for node in tree.find_all(nodes.Node) if offset or renamed else ():
            node.lineno = node.lineno and node.lineno + offset
            if renamed and isinstance(node, nodes.Name) and node.name == "self":
                node.name = SELF
        try:
            code = environment.compile(tree, file.path, file.path)
        except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError) as error:
            raise _in_file(error, file, 0) from None
        return environment.template_class.from_code(environment, code, {})


def _in_file(error: Exception, file: File, offset: int) -> FileError:
    # The line of one of Python's own errors is that of the compiled code.
    found = not_jinja(RecursionError() if isinstance(error, SyntaxError) else error, offset)
    return FileError(found.message, found.cure, found.line, file.path)

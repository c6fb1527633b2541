"""Reading a template in Ansible's dialect, with every file that it may include."""

import fnmatch
import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from moorage.base.errors import Faults, Position
from moorage.base.folder import Folder
from moorage.base.values import Secret, holds_a_private_key
from moorage.engine.facts import ANSIBLE_FACTS, OF_ALL_HOSTS, WITH_NAMES
from moorage.tasks.dialect import names
from moorage.tasks.dialect.model import Included, Source
from moorage.tasks.dialect.survey import Inclusion, Survey
from moorage.tasks.dialect.syntax import without_header
from moorage.views.language.scope import LinkError
from moorage.views.site_filters.model import FilterCode

_MOST_FILES = 2000
_FROM_THE_RESOLVER = {"fqdn", "domain", "ansible_fqdn", "ansible_domain"}


class _File(NamedTuple):
    at: Position
    text: str
    options: dict[str, object] | None
    """Those of the template that includes it. With None, it may have a header."""
    certain: bool
    """Whether it is named outright. The faults of any other count only when it is rendered."""
    verbatim: bool = True

    def place(self, line: int) -> Position:
        return self.at._replace(line=self.at.line + max(line - 1, 0)) if self.verbatim else self.at


class SourceReader:
    """Reads one task's template. `what` is how a message calls the task, and `folder` is where that is declared."""

    def __init__(self, what: str, folder: Folder, code: FilterCode | None, secret: bool) -> None:
        self._what = what
        self._folder = folder
        self._site = folder.beside("")
        self._code = code
        self._secret = secret
        self._included: dict[str, Included] = {}
        self._refused: dict[str, Position] = {}
        self._surveys: list[Survey] = []
        self._waiting: list[_File] = []
        self._search: list[str] = []
        self._suffixes: tuple[str, ...] = ()

    def read(self, name: str, text: str, at: Position, verbatim: bool) -> Source:
        """`name` is empty for a `content`, whose lines are those of its file only if it is `verbatim`."""
        home = posixpath.dirname(at.file)
        self._search = list(dict.fromkeys(_search_path(home, self._folder.name)))
        self._suffixes = (".j2", posixpath.splitext(name)[1] or ".j2")
        self._waiting.append(_File(at, text, None, True, verbatim))
        broken = self._code is None
        for file in self._waiting:
            for error in self._survey(file, home):
                if file.certain:
                    broken = True
                    self._folder.faults.add(file.place(error.line), f"{self._what}: {error.message}", error.cure)
        variables = {variable for survey in self._surveys for variable in survey.variables}
        assigned = {variable for survey in self._surveys for variable in survey.assigned}
        refused = {variable: place for variable, place in self._refused.items() if variable not in assigned}
        facts = self._facts(variables, is_content=not name)
        return Source(name, self._included, tuple(sorted(variables)), refused, facts, broken)

    def _survey(self, file: _File, home: str) -> Iterator[LinkError]:
        try:
            body, options, offset = without_header(file.text) if file.options is None else (file.text, file.options, 0)
        except LinkError as error:
            yield error
            return
        survey = Survey(body, options, offset, self._code)
        self._surveys.append(survey)
        yield from survey.errors
        for warning in survey.warnings if file.certain else ():
            self._folder.faults.warn(file.place(warning.line), f"{self._what}: {warning.message}", warning.cure)
        for variable, line in survey.variables.items():
            if file.certain and names.refused_variable(variable):
                self._refused.setdefault(variable, file.place(line))
        for inclusion in survey.inclusions:
            try:
                self._follow(inclusion, file, options, home)
            except LinkError as error:
                yield LinkError(error.message, error.cure, inclusion.line)

    def _follow(self, inclusion: Inclusion, file: _File, options: dict[str, object], home: str) -> None:
        choices = list(self._matching(inclusion.choices, home)) if inclusion.computed else inclusion.choices
        search = [*self._search, posixpath.dirname(file.at.file)] if file.options is None else self._search
        found = {name: path for name in choices if (path := self._find(name, search, inclusion.looked_up))}
        if inclusion.required and not found:
            places = ", ".join(f"{each or '.'}/" for each in self._search if (self._site.site / each).is_dir())
            raise LinkError(f"there is no template '{choices[0]}'", f"name it by its path from one of {places}")
        certain = file.certain and not inclusion.computed
        for name, path in found.items():
            if name not in self._included:
                self._add(name, path, None if inclusion.looked_up else options, certain)

    def _add(self, name: str, path: str, options: dict[str, object] | None, certain: bool) -> None:
        if len(self._included) == _MOST_FILES:
            raise LinkError(f"it may include more than {_MOST_FILES:,} files", "give it a directory of its own")
        site = self._site if certain else self._site.blaming(Faults())
        if (text := site.text(path, Position(path, 1))) is not None:
            secret = self._secret or holds_a_private_key(text)
            self._included[name] = Included(path, Secret(text) if secret else text)
            self._waiting.append(_File(Position(path, 1), text, options, certain))

    def _find(self, name: str, search: list[str], looked_up: bool) -> str | None:
        if name.startswith(("/", "~")) or "\0" in name or (".." in name.split("/") and not looked_up):
            raise LinkError(f"a template cannot include '{name}'", "name a file of the site, without / or .. in front")
        for folder in search:
            path = posixpath.normpath(posixpath.join(folder, name))
            is_within = not path.startswith("../") or not posixpath.relpath(path, folder or ".").startswith("../")
            if is_within and os.path.isfile(self._site.site / path):
                return path
        return None

    def _matching(self, patterns: tuple[str, ...], home: str) -> Iterator[str]:
        """A computed name may mean any template at or below the directory of the task's own."""
        top = self._site.site / home
        for folder, inner, files in os.walk(top):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            for file in sorted(files):
                path = posixpath.normpath(posixpath.join(home, os.path.relpath(folder, top), file))
                ways = {posixpath.relpath(path, start or ".") for start in self._search}
                for name in sorted(way for way in ways if not way.startswith("../")):
                    if any(self._may_mean(pattern, name) for pattern in patterns):
                        yield name

    def _may_mean(self, pattern: str, name: str) -> bool:
        return fnmatch.fnmatchcase(name, pattern) and (name.endswith(self._suffixes) or not pattern.endswith("*"))

    def _facts(self, variables: set[str], is_content: bool) -> tuple[str, ...]:
        words = {word for survey in self._surveys for word in survey.words}
        computed = any(survey.computes_names for survey in self._surveys)
        reads_our_own = is_content and "host" in variables and "facts" in words
        return facts_needed(variables | {"ansible_facts"} if reads_our_own else variables, words, computed)


def facts_needed(variables: set[str], words: set[str], computed: bool) -> tuple[str, ...]:
    """The private settings that have the facts gathered. `words` may name variables, and `computed` ones any."""
    by_a_word = computed or any(map(names.may_be_a_fact, words))
    own = any(map(names.may_be_a_fact, variables)) or (names.VARS in variables and by_a_word)
    others = "hostvars" in variables and by_a_word
    if not (own or others):
        return ()
    resolved = not _FROM_THE_RESOLVER.isdisjoint(variables | words)
    return (ANSIBLE_FACTS + (WITH_NAMES if resolved else "") + (OF_ALL_HOSTS if others else ""),)


def _search_path(home: str, declared_in: str) -> Iterator[str]:
    """As in Ansible: the role, the playbook's directory, and then the template's own, each after its `templates`."""
    parts = home.split("/")
    roles = ["/".join(parts[:index]) for index, part in enumerate(parts) if part == "templates"]
    for folder in (*roles[-1:], declared_in, "", home):
        yield posixpath.join(folder, "templates")
        yield folder

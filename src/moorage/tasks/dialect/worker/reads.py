"""The variables of one rendering. Each is opened when it is used, so a branch that is not taken reads nothing."""

from collections.abc import Callable
from typing import Any

import msgspec

from moorage.base.values import Secret
from moorage.tasks.dialect import names
from moorage.tasks.dialect.mappings import NOTHING, Fetched
from moorage.tasks.dialect.messages import KEYS, Answer, Is
from moorage.tasks.dialect.worker.values import Undefined
from moorage.views.language.scope import LinkError, Withheld
from moorage.views.translating.messages import Path

_decode = msgspec.msgpack.Decoder().decode


class Refused(LinkError):
    """A variable was read that is never given."""


class Answers:
    """What Moorage has said of the variables. `shared` outlives one rendering."""

    def __init__(self, own: dict[Path, Answer], shared: dict[Path, Answer], ask: Callable[[Path], Any]) -> None:
        self._own = own
        self._shared = shared
        self._ask = ask

    def of(self, path: Path) -> Answer:
        known = self._shared if path[0] in names.SHARED else self._own
        if (answer := known.get(path)) is None:
            answer = known[path] = self._ask(path)
        return answer


class Reads:
    """Every value is a copy, which the template may change. A `preview` is never given a secret."""

    def __init__(self, plain: bytes, answers: Answers, *, preview: bool) -> None:
        self.secret = False
        self.opened: dict[str, Any] = _decode(plain)
        self._answers = answers
        self._preview = preview

    def variable(self, name: str) -> Any:
        if name not in self.opened:
            if (value := self._read((name,))) is NOTHING:
                return Undefined(name=name)
            self.opened[name] = value
        return self.opened[name]

    def has(self, name: str) -> bool:
        return name in self.opened or self._has((name,))

    def open_secret(self) -> None:
        if self._preview:
            raise Withheld(Secret(None))
        self.secret = True

    def _known(self, path: Path) -> Answer:
        answer = self._answers.of(path)
        if answer.kind is Is.PENDING:
            raise Withheld(answer.content)
        if answer.kind is Is.REFUSED:
            raise Refused(*answer.content)
        return answer

    def _has(self, path: Path) -> bool:
        return self._known(path).kind is not Is.ABSENT

    def _read(self, path: Path) -> Any:
        kind, content = self._known(path)
        if kind is Is.ABSENT:
            return NOTHING
        if kind is Is.MAPPING:
            return self._mapping(() if path == (names.VARS,) else path)
        if kind is Is.SECRET:
            self.open_secret()
        return _decode(content)

    def _mapping(self, path: Path) -> Fetched:
        opened = {} if path else self.opened

        def read(key: Any) -> Any:
            if key not in opened:
                if not isinstance(key, str) or (value := self._read((*path, str.__str__(key)))) is NOTHING:
                    return NOTHING
                opened[key] = value
            return opened[key]

        def has(key: Any) -> bool:
            return key in opened or (isinstance(key, str) and self._has((*path, str.__str__(key))))

        return Fetched(path, read, has, lambda: self._read((*path, KEYS)))

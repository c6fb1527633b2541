"""A translator's inputs, as its own process sees them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from moorage.translators import Inputs
from moorage.views.language.scope import BROKEN, LinkError, Withheld, plain
from moorage.views.translating.messages import HOST, MEMBERS, VIEW, Answers, Ask, Keys, Path


class Reader:
    """A translator's access to its inputs.

    It asks for what it has not been sent, and notes whether a secret was read.
    """

    def __init__(self, exchange: Callable[[Ask], Answers | LinkError | None]) -> None:
        self.secret = False
        self._exchange = exchange
        self._here: Answers = {}
        self._everywhere: Answers = {}

    def begin(self, known: Answers) -> None:
        self._here, self.secret = known, False

    def answer(self, path: Path) -> Any:
        known = self._everywhere if path[0] == MEMBERS else self._here
        if path not in known:
            reply = self._exchange(Ask(path))
            if reply is None:
                raise Withheld(BROKEN)
            if isinstance(reply, LinkError):
                raise reply
            known.update(reply)
        value, secret = known[path]
        self.secret |= secret
        return value

    def read(self, path: Path) -> Any:
        """A copy of the value at this path, which the translator may change."""
        value = self.answer(path)
        if type(value) is Keys:
            return _Record(self, path, value)
        return plain(value) if type(value) in (dict, list) else value


class _Record(Mapping[str, Any]):
    def __init__(self, reader: Reader, path: Path, keys: Keys) -> None:
        self._reader, self._path, self._keys = reader, path, keys

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys.listed and key not in self._keys.unlisted:
            raise KeyError(key)
        return self._reader.read((*self._path, str(key)))

    def __contains__(self, key: object) -> bool:
        return key in self._keys.listed or key in self._keys.unlisted

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys.listed)

    def __len__(self) -> int:
        return len(self._keys.listed)

    def __repr__(self) -> str:
        return repr(dict(self))


class RemoteInputs(Inputs):
    def __init__(self, reader: Reader, component: str, accepted: list[str]) -> None:
        self.component, self._reader, self._accepted = component, reader, accepted

    def __getitem__(self, component: str) -> Mapping[str, Any]:
        return self._record((VIEW, self._accept(component)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._accepted)

    def __len__(self) -> int:
        return len(self._accepted)

    @property
    def host(self) -> Mapping[str, Any]:
        return self._record((HOST,))

    def members(self, component: str) -> list[Mapping[str, Any]]:
        path = (MEMBERS, self._accept(component))
        return [self._record((*path, index)) for index in range(self._reader.answer(path))]

    def _record(self, path: Path) -> _Record:
        return _Record(self._reader, path, self._reader.answer(path))

    def _accept(self, component: str) -> str:
        if component not in (*self._accepted, "self"):
            raise LinkError(f"it reads {component} without accepting a version of it", "add that to its 'accepts'")
        return self.component if component == "self" else str(component)

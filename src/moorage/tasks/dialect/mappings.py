"""A mapping of variables, each of which is fetched only when it is read."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

NOTHING: Any = object()


class Fetched(Mapping[Any, Any]):
    """`read` gives `NOTHING` for a key that `has` denies. Asking `has` reveals no secret."""

    def __init__(
        self,
        path: tuple[Any, ...],
        read: Callable[[Any], Any],
        has: Callable[[Any], bool],
        names: Callable[[], Iterable[Any]],
    ) -> None:
        self._path = path
        self._read = read
        self._has = has
        self._names = names

    def __getitem__(self, key: Any) -> Any:
        if (value := self._read(key)) is NOTHING:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        return self._has(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(list(self._names()))

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(dict(self))


def path_of(mapping: Fetched) -> tuple[Any, ...]:
    """It is no attribute, since a template can reach those."""
    return mapping._path

"""What `host`, `hosts` and a whole view look like to a link. Each value is fetched, and so noted, only when read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from moorage.base.errors import suggest
from moorage.base.host import Host
from moorage.base.values import Pending
from moorage.store.revision import Revision
from moorage.views.language.scope import Missing, NoValue, Withheld
from moorage.views.stored import FACTS, outputs

GROUPS = "groups"
"""The key of `site` that holds the hosts of each label."""

HOST_KEYS = ("name", "address", "addresses", "labels", "location")


class Record(Mapping[str, Any]):
    """A host or a view as a link sees it: a mapping whose values are fetched when they are read.

    `unlisted` keys can be read, but are left out when the record is taken whole.
    """

    def __init__(
        self, what: str, keys: Collection[str], fetch: Callable[[str], Any], unlisted: Collection[str] = ()
    ) -> None:
        self._what, self._keys, self._fetch, self._unlisted = what, keys, fetch, unlisted

    def __getitem__(self, key: str) -> Any:
        if not self.declares(key):
            raise KeyError(key)
        return self._fetch(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys or key in self._unlisted

    def declares(self, key: str) -> bool:
        return key in self._keys or key in self._unlisted

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def unlisted(self) -> Collection[str]:
        return self._unlisted

    def missing(self, key: str) -> Missing:
        return no_such(self._what, key, [*self._keys, *self._unlisted])


class SparseRecord(Record):
    """A view with optional settings. One that has no value is not in it, and reading that raises `NoValue`."""

    def __init__(
        self,
        what: str,
        keys: Collection[str],
        fetch: Callable[[str], Any],
        has_value: Callable[[str], bool],
        unlisted: Collection[str] = (),
    ) -> None:
        super().__init__(what, keys, fetch, unlisted)
        self._has_value = has_value

    def __contains__(self, key: object) -> bool:
        return self._has_value(str(key)) if key in self._keys else key in self._unlisted

    def __iter__(self) -> Iterator[str]:
        return filter(self._has_value, self._keys)

    def __len__(self) -> int:
        return sum(map(self._has_value, self._keys))

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def no_value(component: str, setting: str) -> NoValue:
    return NoValue(f"{component}.{setting} has no value", "give it one, or use | default(…) or `is defined`")


def no_such(what: str, key: str, known: Collection[str]) -> Missing:
    """The error for an unknown key.

    `hosts.web-1` is read as a subtraction, so where a known name goes on with `-` or `.`, it says how to write that.
    """
    longer = [name for name in known if name.startswith((f"{key}-", f"{key}."))]
    cure = f"write {what}['{min(longer)}']" if longer else suggest(key, known)
    return Missing(f"{what}.{key} does not exist", cure)


def host_record(name: str, host: Host, facts: Callable[[], Any]) -> Record:
    def fetch(key: str) -> Any:
        if key == FACTS:
            return facts()
        if host.group and not host.address and key in ("address", "addresses"):
            raise Withheld(Pending(f"the server of {name}"))
        return name if key == "name" else list(host.labels) if key == "labels" else getattr(host, key)

    return Record("host", HOST_KEYS, fetch, [FACTS])


def facts_of(revision: Revision, host: str) -> Any:
    return outputs(revision, FACTS).get(host) or Pending(f"facts of {host}")

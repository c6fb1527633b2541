"""An immutable mapping over blobs: a hash trie, so that a change stores and a lookup reads only a little of it."""

import zlib
from collections.abc import Collection, ItemsView, Iterator, Mapping
from typing import Any, Generic, TypeVar

from msgspec.msgpack import Ext

from moorage.base.values import same
from moorage.store.blobs import Code, Ref, Writer, load_all

T = TypeVar("T")

REMOVED: Any = object()

_LEAF_ENTRIES = 64
_FAN_OUT = 16
_MAX_DEPTH = 8
# This many names lie in most leaves of even a large table.
_MANY_NAMES = 1000


def _slot(name: str, depth: int) -> int:
    return zlib.crc32(name.encode()) >> 4 * depth & _FAN_OUT - 1


class Table(Mapping[str, T], Generic[T]):
    """A stored mapping, with any changes to it that are not stored yet.

    A node is a leaf's entries, or a list of children.
    """

    __slots__ = ("_all", "_changes", "_kind", "_node", "_root", "_typed")

    def __init__(self, root: Ref | None = None, changes: dict[str, T] | None = None, kind: Any = Any) -> None:
        self._root = root
        self._changes = changes or {}
        self._kind = kind
        self._node = Any if kind is Any else dict[str, kind] | list[Any]
        self._typed: Table[Any] | None = None
        self._all: dict[str, T] | None = None

    def of(self, kind: Any) -> "Table[Any]":
        """This table, with its entries read as a type."""
        if kind == self._kind:
            return self
        if self._typed is None or self._typed._kind != kind:
            root = self._root and Ref(None, self._root.digest, self._root.reader)
            self._typed = Table(root, self._changes, kind)
        return self._typed

    def __getitem__(self, name: str) -> T:
        if self._all is not None:
            return self._all[name]
        value: T = self._changes[name] if name in self._changes else self._stored(name)
        if value is REMOVED:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole())

    def __len__(self) -> int:
        return len(self.whole())

    def __bool__(self) -> bool:
        return bool(self.whole() if self._changes else self._root)

    def items(self) -> ItemsView[str, T]:
        return self.whole().items()

    def whole(self) -> dict[str, T]:
        """Every entry, in no order. Do not change the result."""
        if self._all is None:
            self._all = _changed(self._entries([self._root]), self._changes)
        return self._all

    def some(self, names: Collection[str]) -> dict[str, T]:
        """The entries with these names, where they exist."""
        source = self.whole() if len(names) > _MANY_NAMES else self
        if self._all is None:
            self._read_towards(names)
        return {name: source[name] for name in names if name in source}

    def updated(self, changes: Mapping[str, T]) -> "Table[T]":
        """This table with entries set, or taken out by `REMOVED`."""
        return Table(self._root, {**self._changes, **changes}, self._kind) if changes else self

    def replaced(self, entries: dict[str, T]) -> "Table[T]":
        """A table with exactly these entries, which shares with this one what is the same."""
        old = self.whole()
        changes = {name: value for name, value in entries.items() if not same(old.get(name, REMOVED), value)}
        table = self.updated(changes | dict.fromkeys(old.keys() - entries.keys(), REMOVED))
        if table is not self:
            table._all = entries
        return table

    def differences(self, other: "Table[T]") -> set[str]:
        """The names whose entries differ, found without reading what the two share."""
        if self is other:
            return set()
        if not self._root and not self._changes:
            return set(other)
        other = other.of(self._kind)
        names = {*self._changes, *other._changes, *self._unshared(self._root, other._root)}
        ours = self.some(names)
        theirs = other.some(names)
        return {name for name in names if not same(ours.get(name, REMOVED), theirs.get(name, REMOVED))}

    def inherit(self, earlier: "Table[T]") -> None:
        """Reuse what an earlier state of this table has read of the nodes that the two share.

        Neither may have unstored changes.
        """
        if typed := earlier._typed:
            self.of(typed._kind).inherit(typed)
        self._root = self._inherited(self._root, earlier._root)
        if self._root is earlier._root:
            self._all = earlier._all

    def write(self, writer: Writer) -> Ext:
        root = self._rewritten(self._root, self._changes, 0)
        return Ext(Code.TABLE.value, writer.point_at(root) if root else b"")

    def _stored(self, name: str) -> Any:
        ref = self._root
        depth = 0
        while ref:
            if isinstance(node := ref.load(self._node), dict):
                return node.get(name, REMOVED)
            ref = node[_slot(name, depth)]
            depth = depth + 1
        return REMOVED

    def _read_towards(self, names: Collection[str]) -> None:
        """Read the nodes on the way to some entries, in one round trip for each level."""
        ways = dict.fromkeys(names, self._root) if self._root else {}
        depth = 0
        while ways:
            load_all({id(ref): ref for ref in ways.values()}.values(), self._node)
            inner = ((name, node) for name, ref in ways.items() if isinstance(node := ref.load(), list))
            ways = {name: child for name, node in inner if (child := node[_slot(name, depth)])}
            depth += 1

    def _entries(self, refs: list[Ref | None]) -> dict[str, T]:
        entries: dict[str, T] = {}
        while level := [ref for ref in refs if ref]:
            load_all(level, self._node)
            refs = []
            for ref in level:
                if isinstance(node := ref.load(), dict):
                    entries.update(node)
                else:
                    refs += node
        return entries

    def _unshared(self, ours: Ref | None, theirs: Ref | None) -> set[str]:
        if ours is theirs or (ours and theirs and ours.digest == theirs.digest):
            return set()
        if ours and theirs:
            nodes = ours.load(self._node), theirs.load(self._node)
            if isinstance(nodes[0], list) and isinstance(nodes[1], list):
                return set().union(*map(self._unshared, *nodes))
        return {*self._entries([ours]), *self._entries([theirs])}

    def _inherited(self, ours: Ref | None, theirs: Ref | None) -> Ref | None:
        if not (ours and theirs and theirs.is_read):
            return ours
        if ours.digest == theirs.digest:
            return theirs
        if isinstance(before := theirs.load(), list) and isinstance(node := ours.load(self._node), list):
            node[:] = map(self._inherited, node, before)
        return ours

    def _rewritten(self, ref: Ref | None, changes: dict[str, T], depth: int) -> Ref | None:
        if not changes:
            return ref
        node = ref.load(self._node) if ref else {}
        if isinstance(node, dict):
            changes = _changed(node, changes)
            if len(changes) <= _LEAF_ENTRIES or depth == _MAX_DEPTH:
                return Ref(dict(sorted(changes.items()))) if changes else None
            node = [None] * _FAN_OUT
        groups: list[dict[str, T]] = [{} for _ in node]
        for name, value in changes.items():
            groups[_slot(name, depth)][name] = value
        load_all((child for child, group in zip(node, groups, strict=True) if child and group), self._node)
        children = [self._rewritten(child, group, depth + 1) for child, group in zip(node, groups, strict=True)]
        return Ref(children) if any(children) else None


def _changed(entries: dict[str, T], changes: dict[str, T]) -> dict[str, T]:
    if not changes:
        return entries
    return {name: value for name, value in (entries | changes).items() if value is not REMOVED}

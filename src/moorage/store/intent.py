"""Intent: declarations keyed by kind and name, in layers."""

import zlib
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

import msgspec

from moorage.base.errors import Position
from moorage.store.blobs import Ref
from moorage.store.table import REMOVED, Table

FILES, OWNER, OVERRIDES = LAYERS = ("files", "owner", "overrides")
IMPLIED = "implied"
"""Beside the layers that people write: the components that follow from those. It holds no values."""


class Declarations(msgspec.Struct, frozen=True):
    """One layer's declarations of one kind.

    Their places are kept apart and packed, since a line added at the top of a file moves every one of them.
    """

    entries: Table[Any] = msgspec.field(default_factory=Table)
    packed_places: Any = None

    def places(self) -> dict[str, Position]:
        if not self.packed_places:
            return {}
        files, indices, steps = msgspec.msgpack.decode(zlib.decompress(self.packed_places.load()))
        places = (Position(files[index], line) for index, line in zip(indices, accumulate(steps), strict=True))
        return dict(zip(sorted(self.entries), places, strict=True))


def _pack(places: Mapping[str, Position]) -> Ref:
    ordered = [places[name] for name in sorted(places)]
    files = {file: index for index, file in enumerate(sorted({place.file for place in ordered}))}
    steps = [line - last for last, line in pairwise([0, *(place.line for place in ordered)])]
    return Ref(zlib.compress(msgspec.msgpack.encode([list(files), [files[file] for file, _ in ordered], steps]), 1))


class Intent(msgspec.Struct, frozen=True, dict=True):
    layers: dict[str, dict[str, Declarations]] = {}

    def kinds(self, layer: str = "") -> set[str]:
        return {kind for name, kinds in self.layers.items() if layer in ("", name) for kind in kinds}

    def declared(self, layer: str, kind: str, of: Any = Any) -> Table[Any]:
        """One layer's declarations. In a stronger layer, `None` is a tombstone."""
        found = self.layers.get(layer, {}).get(kind)
        return (found.entries if found else Table()).of(of if of is Any else of | None)

    def merged(self, kind: str, of: Any) -> Table[Any]:
        """The declarations that count: for each name, that of the strongest layer."""
        cache = self.__dict__.setdefault("merged_kinds", {})
        if kind not in cache:
            table = self.declared(FILES, kind, of)
            for layer in (*LAYERS[1:], IMPLIED):
                stronger = self.declared(layer, kind, of).items()
                table = table.updated({name: REMOVED if value is None else value for name, value in stronger})
            cache[kind] = table
        merged: Table[Any] = cache[kind]
        return merged

    def place(self, layer: str, kind: str, name: str) -> Position:
        cache = self.__dict__.setdefault("unpacked_places", {})
        if (layer, kind) not in cache:
            cache[layer, kind] = self.layers.get(layer, {}).get(kind, Declarations()).places()
        place: Position = cache[layer, kind].get(name) or Position(f"the {layer} layer")
        return place

    def replaced(
        self, layer: str, kind: str, entries: dict[str, Any], places: Mapping[str, Position] | None, of: Any = Any
    ) -> "Intent":
        """The intent with exactly these declarations of one kind in one layer."""
        old = self.declared(layer, kind, of)
        table = old.replaced(entries)
        packed = _pack(places) if places else None
        if table is old and packed == self.layers.get(layer, {}).get(kind, Declarations()).packed_places:
            return self
        kinds = self.layers.get(layer, {}) | {kind: Declarations(table, packed)}
        if not entries:
            del kinds[kind]
        return Intent(self.layers | {layer: kinds})

    def extended(self, layer: str, kind: str, entries: dict[str, Any]) -> "Intent":
        """The intent with these declarations too, in a layer that keeps no places."""
        of = next((type(value) for value in entries.values() if value is not None), Any)
        return self.replaced(layer, kind, dict(self.declared(layer, kind, of).whole()) | entries, None, of)

    def with_entries(self, layer: str, kind: str, entries: Table[Any]) -> "Intent":
        """The intent with other values for the same declarations, which keep their places."""
        kinds = self.layers[layer]
        return Intent(self.layers | {layer: kinds | {kind: Declarations(entries, kinds[kind].packed_places)}})

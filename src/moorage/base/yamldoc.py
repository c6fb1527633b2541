"""YAML documents that remember their lines.

They are built from the C parser's events, which lets us refuse duplicate keys and bound nesting and aliases.
"""

import re
from collections.abc import Collection
from typing import Any

import yaml

from moorage.base.errors import Faults, InputError, Position, refusal
from moorage.base.scalars import Plain, unquoted

MAX_DEPTH = 64
MAX_NODES = 2_000_000
MAX_ALIASED_NODES = 5_000_000

_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = frozenset(_TAG + name for name in ("int", "float", "bool", "null"))
_CURLY = "\u201c\u201d\u201e\u2018\u2019"
# Where YAML wants a space, a no-break one becomes a part of the text, which can still be valid.
_MISPLACED_SPACE = re.compile("^-?\xa0|:\xa0|\xa0#|\xa0$")
_FROM_A_TERMINAL = {
    "a shell's prompt": re.compile(
        r"(\(\S+\) )?(\[[^]@]{0,80}@[^]]+\]|[\w.-]+@[\w.-]+[: ]\S* ?|(ba)?sh-[\d.]+)[#$%]( |$)|\$ "
    ),
    "a message of cephadm's": re.compile(r"(INFO:cephadm:)?(Inferring (fsid|config) |Using (recent )?ceph image )"),
}
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Map(dict[str, Any]):
    """A mapping with its own line and the line of each key."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


class Seq(list[Any]):
    """A list with its own line and the line of each item."""

    __slots__ = ("line", "lines")
    line: int
    lines: list[int]


class Block(str):
    """A `|` scalar, whose lines are the file's own, starting on the line after its key."""

    __slots__ = ()


def parse(text: str, file: str, faults: Faults) -> list[tuple[Any, int]]:
    """Each document with its first line. Duplicate keys go to `faults`; what cannot be read at all is raised."""
    try:
        return _Builder(text, file, faults).documents()
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, file) from None


def parse_keys(text: str, file: str, faults: Faults, keys: Collection[str], last_line: int) -> list[dict[str, Any]]:
    """Of each document, only some top-level keys, none of which starts after `last_line`. Reading ends there.

    An alias of an anchor under another key is refused, and so is a `<<` at the top.
    """
    try:
        return _Builder(text, file, faults).top_level(keys, last_line)
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, file) from None


class _Builder:
    def __init__(self, text: str, file: str, faults: Faults) -> None:
        self._next: Any = _Parser(text).get_event
        self._file = file
        self._faults = faults
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._measures: dict[int, tuple[Any, int, int]] = {}
        self._nodes = self._aliased = 0

    def documents(self) -> list[tuple[Any, int]]:
        found = []
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                first = self._next()
                found.append((self._node(first, 0), first.start_mark.line + 1))
        return found

    def top_level(self, keys: Collection[str], last_line: int) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        depth = 0
        nodes = 0  # Directly in the top-level mapping, where keys and values take turns.
        is_mapping = False
        while type(event := self._next()) is not yaml.StreamEndEvent and event.start_mark.line < last_line:
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif depth == 0 and isinstance(event, yaml.NodeEvent):
                is_mapping = type(event) is yaml.MappingStartEvent
                nodes = 0
                found.append({})
            elif depth == 1 and is_mapping:
                key = getattr(event, "value", "<<") if nodes % 2 == 0 else None
                nodes += 1
                if key == "<<" or key in found[-1]:
                    raise refusal("this key cannot be read by itself", "read the whole file", self._at(event))
                if key is not None and key in keys:
                    found[-1][key] = self._node(self._next(), 1)
                    nodes += 1
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
                if depth > MAX_DEPTH:
                    raise self._too_deep(event)
        return found

    def _at(self, event: Any) -> Position:
        return Position(self._file, event.start_mark.line + 1)

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        node: Any
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise refusal(f"this file holds more than {MAX_NODES:,} values", "split it", self._at(event))
        if kind is yaml.ScalarEvent:
            node = unquoted(event.value) if event.implicit[0] and not event.tag else self._marked_scalar(event)
            if not event.style and not node.isascii():
                self._check_typography(event)
        elif kind is yaml.AliasEvent:
            return self._alias(event, depth)
        elif depth >= MAX_DEPTH:
            raise self._too_deep(event)
        elif event.tag not in (None, _TAG + "map", _TAG + "seq"):
            raise self._unknown_tag(event)
        else:
            node = self._map(event, depth + 1) if kind is yaml.MappingStartEvent else self._seq(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = self._measures[id(node)] = (node, *self._measure(node))
        return node

    def _check_typography(self, event: Any) -> None:
        """Word processors and web pages change quotes and spaces. The text is not shown, as it may be a secret."""
        text, keep = event.value, "or put the whole value in straight quotes to keep them"
        if _MISPLACED_SPACE.search(text):
            raise refusal("this line has no-break spaces", f"replace them with ordinary ones, {keep}", self._at(event))
        if text[0] in _CURLY and text[-1] in _CURLY:
            self._faults.add(
                self._at(event), "this value is in curly quotes", f"replace them with straight ones, {keep}"
            )

    def _marked_scalar(self, event: Any) -> str:
        if event.tag in _TYPED_TAGS:
            return Plain(event.value)
        if event.tag not in (None, "!", _TAG + "str"):
            raise self._unknown_tag(event)
        return Block(event.value) if event.style == "|" else event.value

    def _seq(self, start: Any, depth: int) -> Seq:
        items = Seq()
        items.line, items.lines = start.start_mark.line + 1, []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.lines.append(event.start_mark.line + 1)
            items.append(self._node(event, depth))
        return items

    def _map(self, start: Any, depth: int) -> Map:
        entries = Map()
        entries.line = start.start_mark.line + 1
        lines: dict[str, int] = {}
        entries.lines = lines
        merged = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            simple = type(event) is yaml.ScalarEvent and not event.anchor and event.value.isascii()
            key = event.value if simple else self._key(event, depth)
            value = self._node(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                merged += self._merge_sources(value, event)
            elif key in lines:
                message = f"'{key}' is declared twice, here and on line {lines[key]}"
                self._faults.add(self._at(event), message, "remove or rename one")
            else:
                entries[key], lines[key] = value, event.start_mark.line + 1
        for source in merged:
            for key, value in source.items():
                if key not in lines:
                    entries[key], lines[key] = value, source.lines[key]
        return entries

    def _key(self, event: Any, depth: int) -> str:
        key = self._node(event, depth)
        if not isinstance(key, str):
            cure = 'if this is a link, put it in quotes: "{{ ... }}"'
            raise refusal("a mapping or a list stands where a key should be", cure, self._at(event))
        return str(key)

    def _merge_sources(self, value: Any, event: Any) -> list[Map]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, Map) for source in sources):
            raise refusal("'<<' merges mappings only", "give it an alias of a mapping", self._at(event))
        return sources

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cure = "define the anchor earlier in this file, or put the value in quotes if it is text"
            raise refusal("this alias has no anchor", cure, self._at(event))
        node, size, height = self._anchors[event.anchor]
        if depth + height > MAX_DEPTH:
            raise self._too_deep(event)
        self._aliased += size
        if self._aliased > MAX_ALIASED_NODES:
            message = f"aliases expand to more than {MAX_ALIASED_NODES:,} values"
            raise refusal(message, "share the data through a link instead", self._at(event))
        return node

    def _measure(self, node: Any) -> tuple[int, int]:
        """The size and height of a node. Long text counts as many values."""
        if isinstance(node, str):
            return 1 + len(node) // 32, 0
        if known := self._measures.get(id(node)):
            return known[1:]
        parts = [*map(self._measure, node.values() if isinstance(node, dict) else node)]
        keys = sum(len(key) // 32 for key in node) if isinstance(node, dict) else 0
        return 1 + keys + sum(size for size, _ in parts), 1 + max((height for _, height in parts), default=0)

    def _too_deep(self, event: Any) -> InputError:
        return refusal(f"this is nested more than {MAX_DEPTH} levels deep", "flatten it", self._at(event))

    def _unknown_tag(self, event: Any) -> InputError:
        # The tag is not shown: it may be a password that starts with "!".
        cure = "remove the tag, or put the value in quotes if it is text that starts with '!'"
        return refusal("YAML tags are not supported", cure, self._at(event))


def _syntax_error(error: yaml.YAMLError, text: str, file: str) -> InputError:
    """Say what is wrong without quoting the line, which may hold a secret."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        line = text.encode()[: getattr(error, "position", 0)].count(b"\n") + 1
        return refusal("this line holds a control character", "remove it", Position(file, line))
    lines = text.split("\n")
    number = min(error.problem_mark.line, len(lines) - 1)
    for at, earlier in enumerate(lines[: number + 1], 1):
        if pasted := next((what for what, pattern in _FROM_A_TERMINAL.items() if pattern.match(earlier)), ""):
            cure = "remove it, and any other line from the terminal that is not YAML"
            return refusal(f"this line is {pasted}", cure, Position(file, at))
    source = lines[number]
    # A line that lost its colon's space runs on into the next, where the parser then stumbles.
    near = [(at, lines[at]) for at in (number, number - 1) if at >= 0]
    message = f"this is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != number:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    indent = source[: len(source) - len(source.lstrip())]
    if "nesting depth" in str(error.problem):
        message, cure = f"this is nested more than {MAX_DEPTH} levels deep", "flatten it"
    elif "\t" in indent:
        cure = "indent with spaces, not tabs"
    elif spaced := [at for at, line in near if "\N{NO-BREAK SPACE}" in line]:
        number, cure = spaced[0], "replace the no-break spaces with ordinary ones"
    elif source.startswith("```"):
        cure = "remove the lines of Markdown's code fence"
    elif source.startswith(("<<<<<<<", "=======", ">>>>>>>")) or "\n<<<<<<< " in f"\n{text}":
        cure = "resolve the merge conflict that this file holds"
    elif any(quote in source for quote in _CURLY):
        cure = "replace the curly quotes with straight ones"
    elif "{{" in source:
        cure = 'put a value that holds a link in quotes: "{{ ... }}"'
    else:
        cure = "check the indentation, and that every quote and bracket is closed"
    return refusal(message, cure, Position(file, number + 1))

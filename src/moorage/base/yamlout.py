"""Writing YAML that every reader, of version 1.1 or 1.2, reads back as it was.

PyYAML's own writer takes longer over a large site than computing it does.
"""

import re
from typing import Any

_BARE = re.compile(
    r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)(?:[a-z/_]|<(?!<))(?:[\w./@=+<>,!-]|[: ](?=[\w/]))*", re.I | re.A
)
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\xa0\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
_ESCAPED = re.compile(f'["\\\\\t\n{_UNPRINTABLE}]')
_NO_BLOCK = re.compile(f"[{_UNPRINTABLE}]|\\A\\s|[ \t]$|\n\n\\Z", re.MULTILINE)
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_LONGEST_KEY = 1000


def dump(value: Any) -> str:
    writer = _Writer()
    if isinstance(value, dict | list) and value:
        writer.collection(value, "", "")
    else:
        writer.entry("", value, "")
    return "".join(writer.lines).removeprefix(" ")


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._texts: dict[str, str] = {}

    def collection(self, value: dict[Any, Any] | list[Any], first: str, indent: str) -> None:
        """`first` stands in place of the first line's indent."""
        lines, texts = [], self._texts
        if isinstance(value, list):
            for item in value:
                if isinstance(item, dict | list) and item:
                    self.collection(item, f"{first}- ", f"{indent}  ")
                else:
                    self.entry(f"{first}-", item, indent)
                first = indent
            return
        for key, item in value.items():
            name = texts.get(key) or self._text(str(key))
            name = name if len(name) < _LONGEST_KEY else f"? {name}\n{indent}"
            if type(item) is str and "\n" not in item:
                lines.append(f"{first}{name}: {texts.get(item) or self._text(item)}\n")
            else:
                self.lines.append("".join(lines))
                lines.clear()
                self.entry(f"{first}{name}:", item, indent)
            first = indent
        self.lines.append("".join(lines))

    def entry(self, head: str, value: Any, indent: str) -> None:
        if isinstance(value, dict | list) and value:
            self.lines.append(f"{head}\n")
            inner = indent if isinstance(value, list) else f"{indent}  "
            self.collection(value, inner, inner)
        elif isinstance(value, str) and "\n" in value and not _NO_BLOCK.search(value):
            body = "".join(f"{indent}  {line}\n" if line else "\n" for line in value.removesuffix("\n").split("\n"))
            self.lines.append(f"{head} {'|' if value.endswith(chr(10)) else '|-'}\n{body}")
        else:
            self.lines.append(f"{head} {self._text(value) if isinstance(value, str) else _scalar(value)}\n")

    def _text(self, text: str) -> str:
        written = self._texts[text] = text if _BARE.fullmatch(text) else f'"{_ESCAPED.sub(_escape, text)}"'
        return written


def _escape(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04x}"


def _scalar(value: Any) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, float):
        # YAML 1.1 takes a number without a point for text.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return "null" if value is None else str(value).lower()

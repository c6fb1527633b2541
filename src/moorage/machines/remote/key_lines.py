"""The lines of an `authorized_keys` file. A key is known by its base64 text, whatever stands around that."""

from __future__ import annotations

import re
from typing import Collection

_LINE = re.compile(r'\s*(?:(?:[^\s"#]|"(?:\\.|[^"\\])*")+\s+)??(?:ssh|ecdsa|sk)-\S+\s+([A-Za-z0-9+/=]+)')
# With this, cloud-init has a key tell root to use another account.
_REFUSAL = "command=\"echo 'Please login as"


def key_of(line: str) -> str:
    found = _LINE.match(line)
    return found[1] if found else ""


def admitted(text: str) -> set[str]:
    return {key_of(line) for line in text.split("\n") if _REFUSAL not in line} - {""}


def with_lines(text: str, lines: Collection[str]) -> str:
    """The text with the lines added. Sshd uses the first line with a key, so one that only refuses it is removed."""
    keys = set(map(key_of, lines))
    kept = "\n".join(line for line in text.split("\n") if not (_REFUSAL in line and key_of(line) in keys))
    if kept and not kept.endswith("\n"):
        kept += "\n"
    return kept + "".join(f"{line}\n" for line in lines)


def without_keys(text: str, keys: Collection[str]) -> str:
    return "\n".join(line for line in text.split("\n") if key_of(line) not in keys)

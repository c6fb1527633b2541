#!/usr/bin/python3 -I
"""Keeps keystone's folders of keys. Standard input has the key of each folder, as JSON.

Keystone reads with every key of a folder, and writes with the one that has the highest number. `stage` makes a key the
file 0, `promote` gives it the highest number too, and `retire` deletes the keys that no valid token can have.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

_FOLDER = Path("/var/lib/keystone-keys")
_TOKENS = "fernet-keys"
_USER = "keystone"
_LONGEST_USE = 3 * 24 * 3600
"""A token lasts an hour, and services may still present it two days later."""


def keys_in(folder: Path) -> dict[int, str]:
    return {int(path.name): path.read_text() for path in folder.glob("[0-9]*")}


def number_for(verb: str, key: str, keys: dict[int, str]) -> int | None:
    """The file to write, if any."""
    highest = max(keys, default=0)
    if verb == "stage":
        return None if keys.get(0) == key else 0
    return None if highest and keys[highest] == key else highest + 1


def retired(written: dict[int, float], now: float) -> list[int]:
    """A key went out of use when the next one was written."""
    numbers = sorted(number for number in written if number)
    return [old for old, new in pairwise(numbers) if now - written[new] > _LONGEST_USE]


def _write(path: Path, key: str) -> None:
    _FOLDER.mkdir(exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for folder in (_FOLDER, path.parent):
        shutil.chown(folder, _USER)
    with tempfile.NamedTemporaryFile("w", dir=_FOLDER, delete=False) as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
    shutil.chown(draft.name, _USER)
    Path(draft.name).replace(path)


def main(verb: str, *flags: str) -> None:
    if verb == "retire":
        written = {number: (_FOLDER / _TOKENS / str(number)).stat().st_mtime for number in keys_in(_FOLDER / _TOKENS)}
        for old in retired(written, time.time()):
            (_FOLDER / _TOKENS / str(old)).unlink()
        return
    for name, key in json.load(sys.stdin).items():
        if (number := number_for(verb, key, keys_in(_FOLDER / name))) is not None:
            print(f"{verb} a key in {name}")
            if not flags:
                _write(_FOLDER / name / str(number), key)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Giving another tool's variables, groups and hosts names that a site allows."""

import re
from collections.abc import Callable, Iterable


def settings(names: Iterable[str]) -> dict[str, str]:
    """`ntp::servers` becomes `ntp__servers`. Each can be written as `self.NAME` in a link."""

    def legal(name: str) -> str:
        word = re.sub(r"\W", "_", name, flags=re.ASCII)[:120]
        return word if word[:1].isalpha() else f"v{word}"

    return _distinct(names, legal)


def labels(names: Iterable[str]) -> dict[str, str]:
    return _distinct(names, lambda name: re.sub(r"^\W|[^\w.:/=+@-]", "_", name, flags=re.ASCII)[:240])


def hosts(names: Iterable[str]) -> dict[str, str]:
    return _distinct(names, lambda name: re.sub(r"^\W|[^\w.-]", "_", name, flags=re.ASCII)[:240])


def _distinct(names: Iterable[str], legal: Callable[[str], str]) -> dict[str, str]:
    """A name that is legal already keeps it. Any other gets a number if it must."""
    wanted = {name: legal(name) or "_" for name in names}
    taken = {name for name, word in wanted.items() if name == word}
    for name, word in wanted.items():
        if name != word:
            number = 1
            while wanted[name] in taken:
                number += 1
                wanted[name] = f"{word}_{number}"
            taken.add(wanted[name])
    return wanted

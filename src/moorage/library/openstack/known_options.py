#!/usr/bin/python3 -I
"""`PROJECT FILE`: fails if the site's options in FILE include one that Debian's samples of that project lack.

OpenStack would ignore such an option without a word.
"""

import difflib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_BEGIN = "\n# The site's options\n"
_END = "\n# The site's unchecked options\n"
_LINE = re.compile(r"\[(?P<section>[^\]]+)\]$|#?(?P<name>[\w.-]+) ?=")

Known = dict[str, set[str]]


def options_in(text: str) -> Iterator[tuple[str, str]]:
    """Each section and name, also of the options that are commented out."""
    section = ""
    for found in filter(None, map(_LINE.match, text.splitlines())):
        if found["section"]:
            section = found["section"]
        else:
            yield section, found["name"]


def faults(text: str, samples: str) -> Iterator[str]:
    own, _, rest = text.partition(_BEGIN)
    known = _by_section(samples)
    ours = _by_section(own)
    # The sample cannot have a section that the module names, such as that of a backend.
    anywhere = {name for names in known.values() for name in names}
    for section, name in options_in(rest.partition(_END)[0]):
        names = known.get(section, anywhere) | ours.get(section, set())
        if section not in known and section not in ours:
            yield f"there is no section [{section}]{_nearest(section, {*known, *ours})}"
        elif name not in names:
            homes = sorted(it for it in known if name in known[it])
            yield f"[{section}] has no option {name}{f'; it is in [{homes[0]}]' if homes else _nearest(name, names)}"


def _by_section(text: str) -> Known:
    known: Known = {}
    for section, name in options_in(text):
        known.setdefault(section, set()).add(name)
    return known


def _nearest(name: str, names: set[str]) -> str:
    return "".join(f"; did you mean {it}?" for it in difflib.get_close_matches(name, sorted(names), 1))


def main(project: str, file: str) -> str | None:
    folders = Path("/usr/share", project), Path("/usr/share", f"{project}-common")
    paths = [path for folder in folders for suffix in ("conf", "ini") for path in folder.rglob(f"*.{suffix}")]
    found = list(faults(Path(file).read_text(), "\n".join(path.read_text() for path in paths)))
    return "\n".join([*found, "Correct the setting 'options', or use 'unchecked_options'."]) if found else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

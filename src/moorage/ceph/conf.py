"""Reading a ceph.conf that someone else wrote. Only its list of monitors is ever changed."""

import re

_MON_HOST = re.compile(r"^([ \t]*mon[ _-]host[ \t]*=[ \t]*)((?:\\\r?\n|[^\r\n#;])*)", re.MULTILINE)
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|(?<![\w:])[0-9A-Fa-f]*(?::[0-9A-Fa-f]*){2,}")
_GLOBAL = re.compile(r"^[ \t]*\[global\][^\n]*\n", re.MULTILINE)


def with_monitors(theirs: str, ours: str) -> str:
    """Their file, naming the monitors that ours does."""
    listed = _MON_HOST.findall(ours)[0][1]
    if not _MON_HOST.search(theirs):
        return _GLOBAL.sub(lambda found: f"{found[0]}mon_host = {listed}\n", theirs, 1)
    wanted = set(_ADDRESS.findall(listed))
    return _MON_HOST.sub(
        lambda found: found[0] if set(_ADDRESS.findall(found[2])) == wanted else found[1] + listed, theirs
    )


def parsed(text: str) -> dict[str, dict[str, str]]:
    """Options by section, with underscores in their names."""
    sections: dict[str, dict[str, str]] = {}
    current = sections.setdefault("global", {})
    for line in re.sub(r"\\\r?\n", "", text.removeprefix("\ufeff")).splitlines():
        if header := re.match(r"\s*\[(.+?)\]", line):
            current = sections.setdefault(header[1].strip(), {})
        elif pair := re.match(r"""\s*([^#;=]+?)\s*=\s*("[^"]*"|'[^']*'|[^#;]*)""", line):
            current[re.sub(r"[\s-]+", "_", pair[1])] = pair[2].strip().strip("\"'")
    return sections

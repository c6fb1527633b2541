"""Reading a ceph.conf that someone else wrote. Only its list of monitors is ever changed."""

import difflib
import re

from moorage.base.values import MASK

_MON_HOST = re.compile(r"^([ \t]*mon[ _-]host[ \t]*=[ \t]*)((?:\\\r?\n|[^\r\n#;])*)", re.MULTILINE)
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|(?<![\w:])[0-9A-Fa-f]*(?::[0-9A-Fa-f]*){2,}")
_GLOBAL = re.compile(r"^[ \t]*\[global\][^\n]*\n", re.MULTILINE)
_SECRET = re.compile(r"(?:^|[\W_])(?:key|secret|password|passwd|token)(?:$|[\W_])", re.IGNORECASE)

# The last word tells rgw_keystone_admin_token from rgw_keystone_admin_token_path and rgw_keystone_token_cache_size.
_HOLDS_SECRET = re.compile(
    r"(?:.*[/_])?(?:secret|password|passwd|token|(?:secret|access|private|api|encryption|sts)_keys?)|key", re.IGNORECASE
)


def holds_secret(option: str) -> bool:
    """Whether an option's value is a password, a token or a key. It goes by the name alone."""
    return bool(_HOLDS_SECRET.fullmatch(re.sub("[ -]", "_", option)))


def sounds_secret(option: str) -> bool:
    """Whether a value that someone else set is better not shown."""
    return bool(_SECRET.search(option)) or holds_secret(option)


def lacking(theirs: str, ours: str) -> list[str]:
    """Our options that their file does not have, or has with another value."""
    found = parsed(theirs)["global"]
    return [name for name, value in parsed(ours)["global"].items() if found.get(name) != value]


def diff(theirs: str, ours: str) -> str:
    def shown(line: str) -> str:
        name, equals, _ = line.partition("=")
        return f"{name}= {MASK}" if equals and sounds_secret(name) else line

    before, after = ([shown(line) for line in text.splitlines()] for text in (theirs, ours))
    return "".join(f"{line}\n" for line in list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:])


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

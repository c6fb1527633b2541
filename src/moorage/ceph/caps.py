"""Which access a client would lose with other capabilities. A grant that is not clearly kept counts as lost."""

import re
from collections.abc import Mapping

_GRANT = re.compile(r"(?:allow (\*|all|[rwxps]+)(?: |$))?(.*)", re.DOTALL)


def lost(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Each of the old grants that none of the new ones covers."""
    return [
        f"{daemon}: {grant}"
        for daemon, text in old.items()
        for grant in _grants(text)
        if not any(_covers(other, grant) for other in _grants(new.get(daemon, "")))
    ]


def _grants(text: str) -> list[str]:
    return [" ".join(grant.split()) for grant in re.split("[,;]", text) if grant.strip()]


def _covers(wide: str, narrow: str) -> bool:
    rights, scope = _parts(wide)
    needed, within = _parts(narrow)
    if rights in ("*", "all"):
        return not scope or scope == within
    if rights and needed:
        return set(needed) <= set(rights) and scope in ("", within)
    # A profile with no pool is that profile on every pool.
    return wide == narrow or (wide.startswith("profile ") and narrow.startswith(f"{wide} pool="))


def _parts(grant: str) -> tuple[str, str]:
    found = _GRANT.fullmatch(grant)
    assert found
    return found[1] or "", found[2]

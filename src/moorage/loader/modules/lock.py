"""`moorage.lock`, which pins each git repository that a site uses."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from moorage.base.errors import Faults, Position, refusal
from moorage.base.fields import Fields
from moorage.base.text import read_text
from moorage.base.yamldoc import parse
from moorage.loader.modules.git import COMMIT
from moorage.store.drafts import drafting

LOCK = "moorage.lock"
_HEAD = (
    "# The modules that this site uses from git. Keep this file in git, and change it with `moorage module update`.\n"
)
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Pin(NamedTuple):
    commit: str
    sha256: str
    """The digest of the commit's files."""


def read_lock(site: Path) -> dict[str, Pin]:
    """The pins by `git+URL@REF`."""
    if not os.path.lexists(site / LOCK):
        return {}
    faults = Faults()
    pins = {}
    for data, line in parse(read_text(site / LOCK, LOCK), LOCK, faults):
        entries = Fields(data, "the lock file", Position(LOCK, line), faults)
        for version in entries.data:
            entry = entries.child(version, Pin._fields, "a pin")
            pins[version] = Pin(entry.text("commit"), entry.text("sha256"))
            if not COMMIT.fullmatch(pins[version].commit) or not _SHA256.fullmatch(pins[version].sha256):
                entries.fault(version, "this pin needs a whole 'commit' and 'sha256'", f"restore {LOCK} from git")
    faults.raise_if_any()
    return pins


def write_lock(site: Path, pins: dict[str, Pin]) -> None:
    entries = (
        f'{json.dumps(version, ensure_ascii=False)}:\n  commit: "{pin.commit}"\n  sha256: "{pin.sha256}"\n'
        for version, pin in sorted(pins.items())
    )
    try:
        with drafting(Path(os.path.realpath(site / LOCK)), ".moorage-lock-", replace=True) as draft:
            os.fchmod(draft.fileno(), 0o644)
            draft.write((_HEAD + "".join(entries)).encode())
    except OSError as error:
        raise refusal(f"cannot write {LOCK}: {error.strerror}", "check the permissions of the site") from None

"""A site's files, packed to be sent."""

import os
from pathlib import Path

from moorage.base.errors import refusal
from moorage.base.text import read_bytes
from moorage.client.transport import Json
from moorage.loader.loading import load


def packed(site: Path) -> Json:
    """Only loading a site tells which files it is made of. Their faults are for the server to report."""
    contents, modes = {}, {}
    for name in sorted(load(site).names):
        if os.path.isabs(name):
            raise refusal(f"{name} is named by an absolute path, so it cannot be sent", "give a path from the site")
        if (site / name).is_file():
            contents[name] = read_bytes(site / name, name)
            modes[name] = (site / name).stat().st_mode & 0o777
    return {"directory": site.resolve().name or "site", "contents": contents, "modes": modes}

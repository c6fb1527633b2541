"""A site's files, packed to be sent."""

import os
from pathlib import Path

from moorage.base.errors import refusal
from moorage.base.text import read_bytes
from moorage.client.sources import answers, local_sources
from moorage.client.transport import Json, Transport
from moorage.loader.loading import Loaded, load


def packed(site: Path, server: Transport | None = None, *, secrets: bool = True) -> Json:
    """With a server, also what this machine's sources give for the requests that it makes of them."""
    loaded = load(site)
    files = _contents(site, loaded)
    sources = local_sources(loaded.edit)
    if server and (sources or loaded.encrypted_values):
        files["sources"] = {}
        while questions := server.post("/v1/files/sources", files=files, secrets=secrets)["questions"]:
            if files["sources"].keys() >= {each["id"] for each in questions}:
                raise refusal(f"{server.url} asks again for sources that it has been given", "report this")
            files["sources"] |= answers(site, sources, questions, loaded.encrypted_values)
    return files


def _contents(site: Path, loaded: Loaded) -> Json:
    """Only loading a site tells which files it is made of. Their faults are for the server to report."""
    contents, modes = {}, {}
    for name in sorted(loaded.names):
        if os.path.isabs(name):
            raise refusal(f"{name} is named by an absolute path, so it cannot be sent", "give a path from the site")
        if (site / name).is_file():
            contents[name] = read_bytes(site / name, name)
            modes[name] = (site / name).stat().st_mode & 0o777
    return {"directory": site.resolve().name or "site", "contents": contents, "modes": modes}

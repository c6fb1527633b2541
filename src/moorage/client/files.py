"""A site's files, packed to be sent."""

import os
from pathlib import Path

from moorage.base.errors import refusal
from moorage.base.results import from_json
from moorage.base.text import read_bytes
from moorage.client.sources import answers, local_sources
from moorage.client.transport import Json, Transport
from moorage.loader.loading import Loaded, load
from moorage.results.api import Question, Unanswered


def packed(site: Path, server: Transport | None = None, *, secrets: bool = True) -> Json:
    """A site's files as an upload. With a server, it also holds the answers of the sources on this machine."""
    loaded = load(site)
    files = _contents(site, loaded)
    sources = local_sources(loaded.edit)
    if server and (sources or loaded.encrypted_values):
        files["sources"] = {}
        while questions := _open_questions(server, files, secrets):
            if files["sources"].keys() >= {each.id for each in questions}:
                raise refusal(f"{server.url} asks again for sources that it has been given", "report this")
            files["sources"] |= answers(site, sources, questions, loaded.encrypted_values)
    return files


def _open_questions(server: Transport, files: Json, secrets: bool) -> list[Question]:
    return from_json(Unanswered, server.post("/v1/files/sources", files=files, secrets=secrets)).questions


def _contents(site: Path, loaded: Loaded) -> Json:
    """The files that the loader read. Their faults are for the server to report."""
    contents = {}
    modes = {}
    for name in sorted(loaded.names):
        if os.path.isabs(name):
            raise refusal(f"{name} is named by an absolute path, so it cannot be sent", "give a path from the site")
        if (site / name).is_file():
            contents[name] = read_bytes(site / name, name)
            modes[name] = (site / name).stat().st_mode & 0o777
            modes |= {str(parent): (site / parent).stat().st_mode & 0o777 for parent in Path(name).parents}
    return {"directory": site.resolve().name or "site", "contents": contents, "modes": modes}

"""Asking this machine's `env`, `file`, `encrypted` and `command` sources for a server, and decrypting values for it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from moorage.base.age_identities import Identities
from moorage.base.errors import InputError, refusal
from moorage.client.transport import Json
from moorage.engine.commit import Edit
from moorage.results.api import Question
from moorage.views.model import Source
from moorage.views.outside import ENCRYPTED_VALUE, Unavailable

_LINKS = re.compile(r"\{[{%#].*[}%#]\}", re.DOTALL)


def local_sources(edit: Edit) -> list[Source]:
    declared = edit.declarations.get("template")
    templates = declared.entries.values() if declared else ()
    sources = [setting.source for template in templates for setting in template.settings.values()]
    return [source for source in sources if source and "url" not in source.request]


def answers(site: Path, sources: list[Source], questions: list[Question], encrypted: Collection[str] = ()) -> Json:
    """The answers, by the questions' ids. Nothing is read, run or decrypted that the files here do not ask for."""
    from moorage.views.sources import fetch

    by_source: dict[int, list[Question]] = {}
    found = {}
    identities = Identities()
    for question in questions:
        if isinstance(token := question.request.get(ENCRYPTED_VALUE), str) and token in encrypted:
            found[question.id] = _decrypted(token, identities)
            continue
        fitting = [index for index, source in enumerate(sources) if _is_for(question, source)]
        if not fitting:
            raise refusal("the server asks for a source that these files do not have", "check the server's URL")
        by_source.setdefault(max(fitting, key=lambda index: sources[index].timeout), []).append(question)
    for index, asked in by_source.items():
        given = fetch(site, sources[index], [question.request for question in asked])
        for question, answer in zip(asked, given, strict=True):
            found[question.id] = answer._asdict() if type(answer) is Unavailable else {"value": answer}
    return found


def _decrypted(token: str, identities: Identities) -> Json:
    try:
        return {"value": identities.decrypt_text(token)}
    except InputError as error:
        return {"cause": str(error)}


def _is_for(question: Question, source: Source) -> bool:
    placed_alike = (question.folder, question.json) == (source.folder, source.json)
    return placed_alike and _fits(question.request, source.request)


def _fits(evaluated: Any, written: Any) -> bool:
    """Whether a request is the one that was written, apart from what its links gave."""
    if isinstance(written, dict):
        alike = isinstance(evaluated, dict) and evaluated.keys() == written.keys()
        return alike and all(_fits(evaluated[key], written[key]) for key in written)
    if isinstance(written, list):
        return isinstance(evaluated, list) and len(evaluated) == len(written) and all(map(_fits, evaluated, written))
    if not (links := _LINKS.search(written)):
        return bool(evaluated == written)
    text = str(evaluated)
    start = written[: links.start()]
    end = written[links.end() :]
    # A link may strip the white space beside it.
    return text.startswith(start.rstrip()) and text.rstrip().endswith(end.strip())

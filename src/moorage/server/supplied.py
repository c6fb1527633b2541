"""The `env`, `file` and `command` sources, which whoever sends the files must ask on their own machine."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from moorage.base.values import Pending
from moorage.results.api import Question
from moorage.site.workspace import Json
from moorage.views.model import Source
from moorage.views.outside import Elsewhere, Unavailable

SENDER = "whoever sends the files"


class SourceAnswer(Struct, frozen=True, forbid_unknown_fields=True):
    """What a source gave: text, or data if it is read as JSON. With a `cause`, it gave nothing."""

    value: Any = None
    cause: str = ""
    detail: Annotated[str, Meta(description="What it said, which is shown unless the setting is secret")] = ""


def question(source: Source, request: Json) -> Question:
    asked = msgspec.json.encode([source.folder, source.json, request])
    return Question(id=hashlib.sha256(asked).hexdigest(), folder=source.folder, json=source.json, request=request)


class Supplied:
    """The answers that came with a site's files. None means that the sender does not know that it must give any."""

    def __init__(self, answers: Mapping[str, SourceAnswer] | None) -> None:
        self._answers = answers

    def answer(self, asked: Question) -> Any:
        if self._answers is None:
            return Unavailable(f"{SENDER} must supply this source: update moorage there, or see /v1/files/sources")
        if (given := self._answers.get(asked.id)) is None:
            return self._unanswered(asked)
        return Unavailable(given.cause, given.detail) if given.cause else given.value

    def _unanswered(self, asked: Question) -> Any:
        """What stands for a missing answer. Its request was generated or learned after the sender had been asked."""
        return Elsewhere(SENDER)


class Questions(Supplied):
    """Answers that also gather the questions which the sender has yet to answer."""

    def __init__(self, answers: Mapping[str, SourceAnswer] | None) -> None:
        super().__init__(answers or {})
        self.open: list[Question] = []

    def _unanswered(self, asked: Question) -> Any:
        self.open.append(asked)
        return Pending(SENDER)

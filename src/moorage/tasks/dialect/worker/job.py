"""The request to render a template for one host. Importing this does not import Jinja."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from moorage.tasks.dialect.messages import Answer, Result
from moorage.views.translating.messages import Job, Path


@dataclass
class Render(Job):
    program: str
    """The digest of a `Program`."""
    inventory: str
    plain: bytes
    """Variables by name, in MessagePack."""
    answers: dict[Path, Answer]
    seconds: float

    def run(self, ask: Callable[[Path], Any]) -> Result:
        from moorage.tasks.dialect.worker.passes import result_of

        return result_of(self, ask)

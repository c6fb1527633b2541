"""Errors, as the API and `check --json` give them."""

from moorage.base.errors import Fault
from moorage.base.results import Result


class ShownFault(Result, schema_name="ProblemFault"):
    file: str | None
    line: int | None
    message: str
    cure: str


class Problem(Result):
    """A problem document (RFC 9457). The last word of its type is the class of the error in Python."""

    type: str
    title: str
    status: int
    detail: str
    faults: list[ShownFault]


def shown_fault(fault: Fault) -> ShownFault:
    file, line = fault.at or (None, None)
    return ShownFault(
        file=file and encodable(file), line=line, message=encodable(fault.message), cure=encodable(fault.cure)
    )


def encodable(text: str) -> str:
    """Text without lone surrogates, which JSON cannot hold."""
    return text.encode(errors="replace").decode()

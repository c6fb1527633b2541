"""Errors as problem documents (RFC 9457)."""

from collections.abc import Sequence
from http import HTTPStatus

from moorage.base.errors import Absent, Fault, Forbidden, InputError, MoorageError, Stale, Unauthorized
from moorage.orchestrator.errors import DriveGroupValidationError, OrchestratorError, OrchestratorValidationError
from moorage.results.problems import Problem, encodable, shown_fault
from moorage.server.log import log_bug
from moorage.store.driver import StoreError
from moorage.store.leases import Busy

_STATUS: dict[type[Exception], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    Absent: 404,
    Stale: 409,
    InputError: 422,
    DriveGroupValidationError: 422,
    OrchestratorValidationError: 422,
    OrchestratorError: 409,
    Busy: 409,
    StoreError: 503,
    MoorageError: 409,
}
_MOST_FAULTS = 200


def with_status(status: int, error: MoorageError) -> MoorageError:
    """Give an error another HTTP status than its class has."""
    vars(error)["status"] = status
    return error


def malformed(message: str, cure: str, status: int = 400) -> MoorageError:
    return with_status(status, InputError(Fault(None, message, cure)))


def forbidden(message: str, cure: str = "ask an admin") -> Forbidden:
    return Forbidden(Fault(None, message, cure))


def problem(error: BaseException, doing: str = "") -> Problem:
    if isinstance(error, OrchestratorError) and isinstance(error.__cause__, StoreError | Forbidden):
        error = error.__cause__
    if not (kind := next((each for each in type(error).__mro__ if each in _STATUS), None)):
        log_bug(doing, error)
        return _document(MoorageError, 500, "the server has a bug, which is in its log; please report it")
    faults = error.faults[:_MOST_FAULTS] if isinstance(error, InputError) else ()
    detail = str(InputError(*faults) if faults else error)
    return _document(kind, vars(error).get("status", _STATUS[kind]), detail, faults)


def _document(kind: type, status: int, detail: str, faults: Sequence[Fault] = ()) -> Problem:
    return Problem(
        type=f"urn:moorage:{kind.__name__}",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=encodable(detail),
        faults=list(map(shown_fault, faults)),
    )

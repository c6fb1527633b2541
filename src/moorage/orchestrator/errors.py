"""The orchestrator's errors."""

from moorage.base.errors import InputError, MoorageError


class OrchestratorError(MoorageError):
    """A user's or a deployment's fault."""


class NoOrchestrator(OrchestratorError):
    """No backend has been chosen."""

    def __init__(self, message: str = "no orchestrator is chosen; call moorage.orchestrator.set_backend") -> None:
        super().__init__(message)


class OrchestratorValidationError(OrchestratorError):
    """The request is invalid, or cannot be met. Nothing was changed."""

    exit_status = 2


class DriveGroupValidationError(OrchestratorValidationError):
    """A drive group is invalid."""


def as_ours(error: Exception) -> OrchestratorError:
    """Any error as an `OrchestratorError`. An argument of the wrong type must fail only its own operation."""
    if isinstance(error, OrchestratorError):
        return error
    if isinstance(error, MoorageError):
        ours = (OrchestratorValidationError if isinstance(error, InputError) else OrchestratorError)(str(error))
    else:
        ours = OrchestratorValidationError(f"the request cannot be read ({error!r}); check its arguments' types")
    ours.__cause__ = error
    return ours


REFUSALS = (MoorageError, TypeError, AttributeError, ValueError)

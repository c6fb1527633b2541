"""What an operation returns at once. A backend's own completions assign to these attributes, or override them."""

from typing import Any, NamedTuple

from moorage.orchestrator.errors import as_ours


class Progress(NamedTuple):
    """How far an operation is."""

    fraction: float = 0.0
    message: str = "not begun"


class Completion:
    result: Any = None
    exception: Exception | None = None
    progress = Progress()
    is_read: bool

    @property
    def is_errored(self) -> bool:
        return self.exception is not None

    @property
    def is_complete(self) -> bool:
        raise NotImplementedError

    @property
    def should_wait(self) -> bool:
        raise NotImplementedError


class ReadCompletion(Completion):
    is_read = True

    @property
    def is_complete(self) -> bool:
        return self.is_errored or self.result is not None

    @property
    def should_wait(self) -> bool:
        return not self.is_complete


class WriteCompletion(Completion):
    is_read = False
    is_persistent = False
    """Whether the write is stored, and survives a crash."""
    is_effective = False
    """Whether the write has happened."""

    @property
    def is_complete(self) -> bool:
        return self.is_errored or (self.is_persistent and self.is_effective)

    @property
    def should_wait(self) -> bool:
        return not (self.is_persistent or self.is_errored)


def fail(completion: Completion, error: Exception) -> None:
    completion.exception = as_ours(error)
    completion.progress = Progress(completion.progress.fraction, str(completion.exception))


def raise_if_exception(completion: Completion) -> None:
    if completion.exception is not None:
        raise completion.exception

"""What a run tells of itself while it goes on."""

from typing import TYPE_CHECKING

from moorage.base.errors import MoorageError

if TYPE_CHECKING:
    from moorage.engine.protocol import Step
    from moorage.engine.schedule import Entry
    from moorage.results.runs import ShownPlan


class Interrupted(MoorageError):
    """A run was ended between two of its steps."""


class Stopped(Interrupted):
    """A person ended it, so nothing may go on with it unasked."""


class Progress:
    """A listener to a run, which by default does nothing. Calls come one at a time, from any thread."""

    interruptible = False
    """Whether `may_begin` is asked. A host then gets its steps one at a time, and not as one batch."""

    def planned(self, plan: "ShownPlan") -> None:
        return None

    def looking(self) -> None:
        """Called when a round begins and no step is under way. Raising here ends the run cleanly."""

    def may_begin(self) -> bool:
        """Asked before each step, by many threads at once. After a no, the round ends with the steps under way."""
        return True

    def stopped(self) -> None:
        """Called when a person has ended the run, while it still has its lease."""

    def began(self, step: "Step") -> None:
        return None

    def ended(self, entry: "Entry") -> None:
        return None

    def waiting(self, reasons: list[str]) -> None:
        return None

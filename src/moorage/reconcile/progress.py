"""What a run tells of itself while it goes on."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moorage.engine.protocol import Step
    from moorage.engine.schedule import Entry


class Progress:
    """This one says nothing. Calls come one at a time, from any thread."""

    def planned(self, plan: dict[str, Any]) -> None:
        return None

    def looking(self) -> None:
        """A round begins, and no step is under way. To raise here is to end the run cleanly."""

    def began(self, step: "Step") -> None:
        return None

    def ended(self, entry: "Entry") -> None:
        return None

    def waiting(self, reasons: list[str]) -> None:
        return None

"""What a service needs of whatever keeps it running."""

from __future__ import annotations

from moorage.tasks.remote.task_item import TaskItem

STOP_TIMEOUT = 20


class Runner:
    def __init__(self, task_item: TaskItem) -> None:
        self.task_item = task_item

    def pid(self) -> int | None:
        """None if it is not running. A unit may be active with no process, and then this is 0."""
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    def reload(self) -> None:
        raise NotImplementedError

    def remove(self) -> bool:
        """Say whether it was running."""
        raise NotImplementedError

    def log(self) -> str:
        raise NotImplementedError

    def altered(self) -> bool:
        """Whether its definition on the host differs from the declared one."""
        return False

    def misenabled(self) -> bool:
        return False

    def enable(self) -> None:
        return None

    def abandon(self) -> None:
        """Clear up after a start that has just failed."""
        return

"""A run's progress on standard error: a line for each step that ends, and on a terminal, one for each busy host."""

import math
import sys
import time
from typing import Any

from moorage.base.results import replaced
from moorage.cli.output import printable, say, say_lines
from moorage.cli.plans import plan_lines, step_name
from moorage.engine.protocol import Step, deed
from moorage.engine.reasons import LeftRunning
from moorage.engine.schedule import CHANGED, FAILED, Entry
from moorage.reconcile.progress import Progress
from moorage.results.runs import ShownPlan

_MOST_ROWS = 15
_BETWEEN_REMINDERS = 15


class Lines(Progress):
    def __init__(self, *, reminding: bool = True) -> None:
        self._reminded = 0.0 if reminding else math.inf

    def planned(self, plan: ShownPlan) -> None:
        # Failures and warnings come at the end, where they are not missed.
        work = [step for step in plan.steps if step.state != FAILED]
        say_lines(plan_lines(replaced(plan, steps=work)) if work else ())

    def ended(self, entry: Entry) -> None:
        if entry.state in (CHANGED, FAILED):
            step = entry.step
            outcome = "FAILED" if entry.state == FAILED else "done"
            outcome = "is left to finish on the host" if isinstance(entry.cause, LeftRunning) else outcome
            self._write(f"{step.place}: {step_name(entry.shown())}: {step.action} {outcome}", entry.state == FAILED)

    def waiting(self, reasons: list[str]) -> None:
        if time.monotonic() > self._reminded + _BETWEEN_REMINDERS:
            self._reminded = time.monotonic()
            self._write(f"Waiting: {'; '.join(reasons)}", False)

    def close(self) -> None:
        return None

    def _write(self, text: str, bad: bool) -> None:
        say(text, "red" if bad else None)


class Board(Lines):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        self._doing: dict[str, tuple[str, float]] = {}
        self._live = Live(
            console=Console(stderr=True), transient=True, get_renderable=self._table, refresh_per_second=5
        )

    def began(self, step: Step) -> None:
        self._doing.pop("", None)
        self._show(step.place, f"{step.component}.{step.name}: {deed(step.action, step.summary)}")

    def ended(self, entry: Entry) -> None:
        self._doing.pop(entry.step.place, None)
        super().ended(entry)

    def waiting(self, reasons: list[str]) -> None:
        self._show("", f"waiting: {'; '.join(reasons)}")

    def close(self) -> None:
        self._live.stop()

    def _show(self, host: str, text: str) -> None:
        self._doing[host] = printable(text), self._doing.get(host, ("", time.monotonic()))[1]
        self._live.start()

    def _write(self, text: str, bad: bool) -> None:
        self._live.console.print(
            printable(text), style="red" if bad else None, markup=False, highlight=False, emoji=False
        )

    def _table(self) -> Any:
        from rich.text import Text

        doing = sorted(self._doing.copy().items())
        rows = [f"{time.monotonic() - since:4.0f} s  {host}  {text}" for host, (text, since) in doing[:_MOST_ROWS]]
        rows += [f"… and {len(doing) - _MOST_ROWS} more hosts"] if len(doing) > _MOST_ROWS else []
        return Text("\n".join(rows), style="cyan", no_wrap=True, overflow="ellipsis")


def progress() -> Lines:
    return Board() if sys.stderr.isatty() else Lines()

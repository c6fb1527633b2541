"""How a run that reaches hosts is narrowed and bounded."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from moorage.base.errors import refusal, suggest
from moorage.reconcile.progress import Progress
from moorage.results.runs import ShownPlan


class RunOptions(NamedTuple):
    hosts: Collection[str] = ()
    labels: Collection[str] = ()
    components: Collection[str] = ()
    failed: bool = False
    """Only the hosts on which the last run failed or was cut off."""
    allow_destroy: bool | Collection[str] = False
    """Grant every target of the plan, or those named."""
    forget: Collection[str] = ()
    """Hosts that are no longer declared, and gone for good."""
    accept_store: bool = False
    parallel: int = 32
    patience: float = 30.0
    """How long a silent host is waited for."""
    timeout: float = 900.0
    """How long to wait, with nothing left to do, for what should happen by itself."""
    confirm: Callable[[ShownPlan], bool] | None = None
    """A function that is given the plan, if it has work, and says whether to go on."""
    progress: Progress = Progress()


def run_options(given: dict[str, Any]) -> RunOptions:
    """Check a caller's options. A single name may stand for a list of one."""
    for name in given.keys() - RunOptions._fields:
        raise refusal(f"there is no option '{name}'", suggest(name, RunOptions._fields))
    lists: dict[str, Any] = {name: [value] for name, value in given.items() if isinstance(value, str)}
    options = RunOptions(**given | lists)
    if min(options.parallel, options.patience, options.timeout) <= 0:
        raise refusal("parallel, patience and timeout must be above zero", "leave them out for their defaults")
    return options

"""What `recover` gives."""

from moorage.base.results import Result


class Unrecovered(Result):
    """Something that `recover` could not find, and what to do about it."""

    what: str
    cure: str


class RecoveryReport(Result):
    """What `recover` found. `steps` is the size of the plan that follows, and `hosts` are those that it took over."""

    revision: int
    hosts: list[str]
    found: list[str]
    missing: list[Unrecovered]
    steps: int
    warnings: list[str]

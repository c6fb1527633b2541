"""What `--json` prints for the commands that neither `Site` nor the API has."""

from typing import Any

from moorage.base.results import Result
from moorage.results.problems import ShownFault


class CheckReport(Result):
    faults: list[ShownFault]
    warnings: list[str]


class DoctorsCheck(Result):
    """One of `doctor`'s checks. Its state is `ok`, `warning` or `failed`."""

    check: str
    subject: str
    state: str
    detail: str


class DoctorsReport(Result):
    checks: list[DoctorsCheck]


class WrittenFiles(Result):
    files: list[str]


class CompletionScript(Result):
    script: str


class IntegrationPath(Result):
    path: str


class Listening(Result):
    url: str


class OrchestratorHost(Result):
    """A row of `orch host ls`."""

    hostname: str
    addr: str
    labels: list[str]
    status: str


class Adopted(Result):
    """What `orch adopt` took over, the file that it wrote, and the daemons that it has `left_alone`."""

    revision: int
    file: str
    hosts: list[str]
    osds: int
    left_alone: list[str]
    services: list[str]
    clients: list[str]


class WriteOutcome(Result):
    """How far one of the orchestrator's writes has come."""

    result: Any
    persistent: bool
    effective: bool

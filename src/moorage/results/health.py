"""The health that `status` tells."""

from typing import Literal

from moorage.base.results import Result

HealthLevel = Literal["ok", "warning", "unknown", "critical"]


class HealthCheck(Result):
    """One finding. A script reads its `code`, since the words of its `message` may change."""

    component: str
    code: str
    level: HealthLevel
    message: str
    hosts: list[str]

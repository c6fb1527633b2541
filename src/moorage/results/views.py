"""The results of `get` and `render`."""

from moorage.base.results import Result
from moorage.results import Value, View


class Versioned(Result):
    """A value, with the version of the view that holds it."""

    revision: int
    version: int
    value: Value


class Rendered(Result):
    """The views of the site and of each host, by component."""

    site: dict[str, View]
    hosts: dict[str, dict[str, View]]

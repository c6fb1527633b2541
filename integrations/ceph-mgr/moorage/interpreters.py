"""Ceph hands objects from one module's interpreter to another's, which Python does not support."""

import sys


def _set_classes_apart() -> None:
    """Use up the low class numbers of this interpreter, so that its classes are not mistaken for another's.

    From Python 3.12, each interpreter numbers its own classes, and looks attributes up in a cache by that number.
    Modules that import the same things get the same numbers, and `ceph orch ls --format json` then takes our
    ServiceSpec for its own. A class draws a new number at the first lookup after each change.
    """
    for _ in range(500):
        spent = type("Spent", (), {})
        for number in range(900):
            spent.number = number
            spent.number  # noqa: B018


if sys.version_info >= (3, 12):
    _set_classes_apart()

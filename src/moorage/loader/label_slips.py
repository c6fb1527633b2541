"""Warning of a host's label that was probably meant to place something on it."""

import string
from collections.abc import Mapping

from moorage.base.errors import Faults
from moorage.engine.commit import Declared
from moorage.views.labels import LABEL

_ALIKE = 0.8


def warn_of_near_labels(kinds: Mapping[str, Declared], faults: Faults) -> None:
    if "host" not in kinds or "template" not in kinds:
        return
    placing = {it.placement.label for it in kinds["template"].entries.values() if it.placement and it.placement.label}
    known = {*placing, *(kinds[LABEL].entries if LABEL in kinds else ())}
    bearers = {label: name for name, host in kinds["host"].entries.items() for label in host.labels}
    for label in sorted(bearers.keys() - known):
        import difflib

        host = bearers[label]
        lacking = placing.difference(kinds["host"].entries[host].labels, [label.rstrip(string.digits + "-_")])
        for near in difflib.get_close_matches(label, sorted(lacking), 1, _ALIKE):
            cure = f"did you mean '{near}'? If not, declare it with labels: {{{label}: {{}}}}"
            faults.warn(
                (kinds["host"].places or {}).get(host), f"the label '{label}' of {host} places no component", cure
            )

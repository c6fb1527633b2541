"""Counters, and Prometheus's text format."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping

Labels = tuple[tuple[str, str], ...]

_COUNTERS = {
    "moorage_http_requests_total": "Requests answered",
    "moorage_http_request_seconds_total": "Time taken to answer them, long polls included",
    "moorage_runs_total": "Runs that this server has ended",
    "moorage_checks_total": "Looks at the site by this server's reconciler",
}


class Counts:
    """The counters of `/metrics`. Their labels come from the route table or the source, never from a request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[str, dict[Labels, float]] = {name: Counter() for name in _COUNTERS}  # type: ignore[misc]

    def add(self, name: str, amount: float = 1, **labels: str) -> None:
        with self._lock:
            self._values[name][tuple(labels.items())] += amount

    def text(self, gauges: Mapping[str, tuple[str, float]]) -> str:
        with self._lock:
            lines = [line for name, it in self._values.items() for line in _lines(name, "counter", _COUNTERS[name], it)]
        lines += [line for name, (words, it) in gauges.items() for line in _lines(name, "gauge", words, {(): it})]
        return "\n".join([*lines, ""])


def _lines(name: str, kind: str, words: str, values: Mapping[Labels, float]) -> Iterator[str]:
    yield from (f"# HELP {name} {words}.", f"# TYPE {name} {kind}")
    for labels, value in sorted(values.items()):
        pairs = ",".join(f'{key}="{text}"' for key, text in labels)
        yield f"{name}{{{pairs}}} {float(value)}" if pairs else f"{name} {float(value)}"

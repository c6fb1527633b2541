"""Tables and progress for `moorage cloud`."""

import shutil
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

from moorage.base.errors import refusal, suggest
from moorage.cli.output import printable, say, show
from moorage.cli.tables import cell, show_table
from moorage.cloud import Progress
from moorage.cloud.core.resource_api import ResourceApi

# A table shows those of these fields that its records have, as far as there is room.
_PREFERRED_COLUMNS = (
    *("id", "name", "status", "address", "flavor", "image", "ram", "vcpus", "disk", "size", "count", "cidr", "mac"),
    *("direction", "protocol", "port", "port_min", "port_max", "remote_cidr", "pool", "server_id", "type", "records"),
    *("disk_format", "visibility", "external", "shared", "fingerprint", "policy", "available", "limit", "used"),
    *(
        "value",
        "interface",
        "url",
        "power",
        "driver",
        "enabled",
        "prefixes",
        "hosts",
        "network_type",
        "segmentation_id",
    ),
    *("external_port", "internal_ip", "internal_port", "object_type", "object_id", "action", "target_project_id"),
    *("max_kbps", "min_kbps", "max_kpps", "min_kpps", "dscp_mark", "node_id", "description"),
)
_MOST_COLUMNS = 6


def chosen_columns(record: Any, columns: str) -> list[str]:
    chosen = [name.strip() for name in columns.split(",") if name.strip()]
    for name in chosen:
        if name not in record.__struct_fields__:
            raise refusal(f"there is no field '{name}'", suggest(name, record.__struct_fields__))
    return chosen


def _show_record(record: Mapping[str, Any], columns: Sequence[str]) -> None:
    shown = {name: record.get(name) for name in columns} or {k: v for k, v in record.items() if cell(v)}
    width = max(map(len, shown), default=0) + 2
    for name, value in shown.items():
        text = "\n".join(map(cell, value)) if isinstance(value, list) else cell(value)
        show(name.ljust(width) + (text if name == "private_key" else text.replace("\n", "\n" + " " * width)))


def show_result(api: ResourceApi[Any], data: Any, columns: Sequence[str], dry_run: bool) -> None:
    if isinstance(data, str):
        show(data.rstrip("\n"))
    elif isinstance(data, list) and data and isinstance(data[0], str):
        show("\n".join(data))
    elif isinstance(data, list):
        fields = data[0] if data else api.record.__struct_fields__
        useful = [
            name for name in _PREFERRED_COLUMNS if name in fields and (not data or any(cell(row[name]) for row in data))
        ]
        if data and all(row["id"] == row["name"] for row in data):
            useful.remove("id")
        show_table(data, columns or useful[:_MOST_COLUMNS])
    elif "diff" not in data:
        _show_record(data, columns)
    else:
        resource = data["resource"] or {}
        action = data["action"]
        name = resource.get("name") or resource.get("id") or data["diff"].get("name", {}).get("new") or ""
        state = "absent" if (action, resource) == ("unchanged", {}) else action
        show(f"{api.noun} {name}".rstrip() + (f": would be {state}" if dry_run and data["changed"] else f": {state}"))
        if action == "created" and resource:
            _show_record(resource, columns)
        else:
            for field, change in data["diff"].items():
                old = "" if change["old"] is None else f"{cell(change['old']) or '(none)'} -> "
                show(f"  {field}: {old}{cell(change['new']) or '(none)'}")


class ProgressLine:
    """On a terminal, one line that is drawn again and again. Elsewhere, a line for each step worth telling."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._started = time.monotonic()
        self._last = ""
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._terminal and self._last:
            self._draw("")

    def __call__(self, progress: Progress) -> None:
        text = progress.what
        if progress.total:
            step = 1 if self._terminal else 25
            text += f": {100 * progress.done // progress.total // step * step}% of {progress.total / 2**20:.1f} MiB"
        if self._terminal:
            text += f" [{time.monotonic() - self._started:.0f} s]"
        with self._lock:
            if text != self._last:
                self._last = text
                (self._draw if self._terminal else say)(text)

    def _draw(self, text: str) -> None:
        sys.stderr.write(f"\r\x1b[K{printable(text)[: shutil.get_terminal_size().columns - 1]}")
        sys.stderr.flush()

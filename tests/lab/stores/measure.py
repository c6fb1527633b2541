"""The figures of docs/reference/stores.md: `python -m tests.lab.stores.measure`, as root."""

import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from moorage.store import transfer
from moorage.store.drivers.urls import open_driver
from moorage.store.store import Store
from tests.lab.stores import packages
from tests.lab.stores.servers import KINDS
from tests.store.support import commit

VIEWS = {f"h{number}": {"host": number, "text": "x" * 700} for number in range(10_000)}
RUNS = 3


def measure(url: str, empty_url: str, folder: Path) -> dict[str, float]:
    jobs = {
        "commit 10,000": (url, lambda store: commit(store, **VIEWS)),
        "commit one": (url, lambda store: commit(store, h7="changed")),
        "read one": (url, lambda store: store.revision().views["h9"].load()),
        "backup": (url, lambda store: transfer.backup(store, folder / "backup")),
        "restore": (empty_url, lambda store: transfer.restore(folder / "backup", store)),
    }
    seconds = {}
    for name, (where, job) in jobs.items():
        with closing(Store(open_driver(where, folder))) as store:
            start = time.perf_counter()
            job(store)
            seconds[name] = time.perf_counter() - start
    return seconds


def report(scheme: str, runs: list[dict[str, float]]) -> None:
    print(scheme, {name: f"{statistics.median(run[name] for run in runs) * 1000:.0f} ms" for name in runs[0]})


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="moorage-stores-")))
        folder.chmod(0o755)
        programs = packages.unpack(folder / "programs")
        report("sqlite", [measure(f"{run}.db", f"{run}-empty.db", folder) for run in range(RUNS)])
        for scheme, kind in KINDS.items():
            server = kind(programs, Path(tempfile.mkdtemp(dir=folder)))
            server.start()
            stack.callback(server.stop)
            report(scheme, [measure(server.url(), server.url(), folder) for _ in range(RUNS)])


if __name__ == "__main__":
    main()

"""`moorage serve` beside bare Starlette and reclass-rs."""

import argparse
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from bench.config import workload
from bench.config.run import HERE, reclass
from bench.measure import MOORAGE, Target, median, need_program, report, row, run, table
from moorage.site import Site

CONNECTIONS = 32
SCRIPT = 'request = function() return wrk.format(nil, "/v1/hosts/h" .. math.random(0, %d) .. "/views") end'
# Under long load, each refusal is printed with its status and its reason.
TELLING = """
response = function(status, headers, body) if status ~= 200 then print("Refused: " .. status .. " " .. body) end end
"""


class Server:
    def __init__(self, process: subprocess.Popen, port: int, token: str) -> None:
        self.process, self.port, self.token = process, port, token

    def call(self, path: str, body: dict | None = None) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            if response.status != 200:
                sys.exit(f"{path}: {response.read()}")
            return response.read()

    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def load(self, script: Path, seconds: int) -> subprocess.Popen:
        words = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout", "60", "-s", script]
        words += ["-H", f"Authorization: Bearer {self.token}", f"http://127.0.0.1:{self.port}"]
        return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def answered(load: subprocess.Popen) -> int:
    said = load.communicate()[0]
    if load.returncode or "Non-2xx" in said or "Socket errors" in said:
        sys.exit(said)
    return int(re.search(r"(\d+) requests in", said)[1])


@contextmanager
def started(words: list, log: Path, token: str) -> Iterator[Server]:
    with log.open("w") as file, subprocess.Popen(words, stderr=file) as process:
        try:
            deadline = time.monotonic() + 120
            while not (found := re.search(r"127\.0\.0\.1:(\d+)", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield Server(process, int(found[1]), token)
        finally:
            process.terminate()


def reads(ours: Server, folder: Path, count: int, repeats: int) -> Target:
    answers = {f"h{i}": ours.call(f"/v1/hosts/h{i}/views").decode() for i in range(count)}
    (folder / "answers").write_text(json.dumps(answers))
    with started([sys.executable, HERE / "bare.py", folder / "answers"], folder / "bare.log", ours.token) as bare:
        if bare.call("/v1/hosts/h77/views") != ours.call("/v1/hosts/h77/views"):
            sys.exit("the answers differ")
        rates: dict[Server, list[tuple[float, float]]] = {ours: [], bare: []}
        for server in [ours, bare] * repeats:
            before, requests = server.cpu(), answered(server.load(folder / "script", 5))
            rates[server].append((requests / 5, requests / (server.cpu() - before)))
    our_rates, their_rates = ([*map(median, zip(*rates[server], strict=True))] for server in (ours, bare))
    titles = {"Reads of one host's views, with a token": " a second", "The same, for each second of CPU": ""}
    for (title, unit), a, b in zip(titles.items(), our_rates, their_rates, strict=True):
        row(title, f"{a:,.0f}{unit}", f"Starlette: {b:,.0f}", f"{a / b:.2f}")
    return Target("Reads, as a share of bare Starlette's", our_rates[0] / their_rates[0], at_least=0.33)


def during_a_commit(ours: Server, count: int) -> Target:
    waits = []
    with ThreadPoolExecutor(1) as pool:
        began, commit = time.monotonic(), pool.submit(ours.call, "/v1/values?limit=1", {"set": {"node.db_port": 1}})
        while not commit.done():
            asked = time.monotonic()
            ours.call(f"/v1/hosts/h{len(waits) * 37 % count}/views")
            waits.append(time.monotonic() - asked)
        changes, took = json.loads(commit.result())["total"], time.monotonic() - began
    slow = f"the median in {statistics.median(waits) * 1000:.0f} ms, the slowest in {max(waits) * 1000:.0f} ms"
    print(f"\nDuring a commit of {changes:,} changes, for {took:.1f} s: {len(waits)} reads one after another, {slow}.")
    return Target("The slowest read during a commit, as a share of that commit", max(waits) / took, at_most=0.5)


def previews(ours: Server, folder: Path, count: int, repeats: int) -> Target:
    workload.write_reclass(folder / "reclass", count)
    peer, rounds = reclass(folder / "reclass"), []

    def cost(times: int) -> float:
        before = ours.cpu()
        for _ in range(times):
            change = {"set": {"node.db_host": f"db{time.monotonic_ns()}"}, "label": "site3", "dry_run": True}
            if len(json.loads(ours.call("/v1/values", change))["changes"]) != count // 10 * 3:
                sys.exit("the preview is wrong")
        return (ours.cpu() - before) / times

    for number in range(repeats):
        ours.call("/v1/values", {"set": {"node.rack": f"moved{number}"}, "host": "h1"})
        rounds.append((cost(1), cost(20), run(*peer)[1].seconds))
    first, later, theirs = map(statistics.median, zip(*rounds, strict=True))
    titles = "A preview that reaches a tenth of the hosts, the first after a commit", "A later preview"
    for title, seconds in zip(titles, (first, later), strict=True):
        row(title, f"{seconds:.3f} s of CPU", f"reclass-rs: {theirs:.1f} s", f"{theirs / seconds:.0f} times less")
    return Target("The first preview: times less CPU", theirs / first, at_least=100)


def commit_a_tenth(ours: Server) -> None:
    ours.call("/v1/values?limit=1", {"set": {"node.db_host": f"db{time.monotonic_ns()}"}, "label": "site3"})


def cost_of_a_commit(ours: Server) -> float:
    """With the reconciler's work on it, and no reads."""
    costs = []
    for _ in range(9):
        before = ours.cpu()
        commit_a_tenth(ours)
        time.sleep(3)
        costs.append(ours.cpu() - before)
    return statistics.median(costs)


def under_load(ours: Server, folder: Path, count: int, minutes: int) -> list[Target]:
    """Every host is read first, or the peaks would only tell how many had been read between two commits."""
    before = cost_of_a_commit(ours)
    for number in range(count):
        ours.call(f"/v1/hosts/h{number}/views")
    (script := folder / "telling").write_text((folder / "script").read_text() + TELLING)
    load, began, peaks, commits = ours.load(script, minutes * 60), time.monotonic(), [0.0] * minutes, 0
    while (minute := int(time.monotonic() - began) // 60) < minutes:
        commits += 1
        commit_a_tenth(ours)
        for _ in range(10):
            time.sleep(1)
            peaks[minute] = max(peaks[minute], ours.megabytes())
    by_minute = ", ".join(f"{peak:.0f}" for peak in peaks)
    said = load.communicate()[0]
    count = int(re.search(r"(\d+) requests in", said)[1])
    print(f"\nOver {count:,} reads and {commits} commits, each minute's peak of memory was {by_minute} MB.")
    troubles = Counter(line.strip() for line in said.splitlines() if "Refused: " in line or "Socket errors" in line)
    for trouble, times in troubles.items():
        print(f"{times} times: {trouble}")
    after = cost_of_a_commit(ours)
    print(f"A commit took {before:.2f} s of CPU before that, and {after:.2f} s after.")
    return [
        Target("Memory in the last minute of load, over that in the first", peaks[-1] / peaks[0], at_most=1.1),
        Target("Reads that failed", troubles.total(), at_most=0),
        Target("A commit's CPU after the load, over that before", after / before, at_most=1.25),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--minutes", type=int, default=3, help="of load, to watch the memory")
    options = parser.parse_args()
    need_program("wrk", "wrk")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        workload.write_moorage(folder / "site", options.hosts)
        (folder / "script").write_text(SCRIPT % (options.hosts - 1))
        with Site(folder / "site") as site:
            site.commit()
            token = site.create_token("operator")["token"]
        serve = [MOORAGE, "-C", folder / "site", "serve", "--listen", "127.0.0.1:0"]
        with started(serve, folder / "log", token) as ours:
            table("Work", "Moorage", "The peer", "Ratio")
            targets = [work(ours, folder, options.hosts, options.repeats) for work in (reads, previews)]
            targets.append(during_a_commit(ours, options.hosts))
            if options.minutes:
                targets += under_load(ours, folder, options.hosts, options.minutes)
    report(targets)


if __name__ == "__main__":
    main()

"""Real clients of a lab cluster."""

import json
import shlex

# Writes an object, then reads back the oldest that it has not checked lately. It reports when it is told to stop.
WRITER = """
import hashlib, json, os, random, time, rados
def content(n): return hashlib.sha256(str(n).encode()).digest() * 512
def verify(io, n): assert io.read(f"object-{n}", 1 << 20) == content(n), n
with rados.Rados(conffile="") as cluster, cluster.open_ioctx("data") as io:
    count, slowest = 0, 0
    while not os.path.exists("/run/writer.stop"):
        began = time.monotonic()
        io.write_full(f"object-{count}", content(count))
        verify(io, random.randint(0, count))
        count, slowest = count + 1, max(slowest, time.monotonic() - began)
        time.sleep(0.5)
    for n in range(count): verify(io, n)
    json.dump({"objects": count, "slowest": slowest}, open("/run/writer.json", "w"))
"""


class Writer:
    """Writes and verifies objects in the pool `data`, from a host, until it is stopped."""

    def __init__(self, lab, host="h1"):
        self._lab, self._host = lab, host
        lab.ssh(host, f"rm -f /run/writer.*; systemd-run --unit writer /usr/bin/python3 -c {shlex.quote(WRITER)}")

    def finish(self):
        wait = "touch /run/writer.stop; while systemctl -q is-active writer; do sleep 0.5; done"
        report = self._lab.ssh(self._host, f"{wait}; cat /run/writer.json || journalctl -u writer", timeout=300).stdout
        assert report.startswith("{"), report
        return json.loads(report)


def install(lab, host, *packages):
    lab.ssh(
        host,
        f"apt-get update -q && apt-get install -qy --no-install-recommends {' '.join(packages)}",
        timeout=600,
    )

"""What the tests of tasks on local hosts share."""

import stat
from contextlib import suppress
from pathlib import Path

HOSTS = "host_defaults: {connection: local}\nhosts: {a: {labels: [web]}, b: {labels: [web]}, c: {labels: [db]}}\n"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def states(result):
    return [(step["task"], step["action"], step["state"]) for step in result["steps"]]


def grants(result):
    """Those that a run lacked."""
    return {step["destroys"] for step in result["steps"] if step["state"] == "blocked" and "destroys" in step}


def sleepers(folder):
    """The `sleep` processes that work in a directory, each with its last argument."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0] == b"sleep" and (process / "cwd").readlink() == folder:
                found[int(process.name)] = words[-2].decode()
    return found

"""A large file as a `source` and as a download, beside Ansible: CPU, and the memory of the largest process."""

import argparse
import filecmp
import hashlib
import json
import os
import random
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.measure import MOORAGE, Cost, Target, in_turns, report, row, run, table


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def write_large(path: Path, megabytes: int) -> str:
    digest, generator = hashlib.sha256(), random.Random(1)
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(chunk := generator.randbytes(1_000_000))
            digest.update(chunk)
    path.chmod(0o644)
    return f"sha256:{digest.hexdigest()}"


def first_run(tool: str, task: dict, large: Path) -> Cost:
    """From nothing, on a local host. The task writes `large` again, as `copy` beside it."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"HOME": folder, "LC_ALL": "C.UTF-8", "no_proxy": "*"}
        environment |= {"MOORAGE_KEY_FILE": f"{folder}/key", "MOORAGE_STATE_DIR": f"{folder}/state"}
        if tool == "Moorage":
            component = {"placement": {"hosts": ["here"]}, "tasks": [{"name": "t", **task}]}
            document = {"hosts": {"here": {"connection": "local"}}, "components": {"app": component}}
            command = [MOORAGE, "-C", folder, "apply", "--yes"]
        else:
            document = [{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]
            environment["ANSIBLE_REMOTE_TMP"] = f"{folder}/remote"
            command = [MOORAGE.with_name("ansible-playbook"), f"{folder}/site.yaml"]
        Path(folder, "site.yaml").write_text(json.dumps(document))
        cost = run(*command, environment=environment)[1]
    if not filecmp.cmp(large, large.with_name("copy"), shallow=False):
        raise SystemExit(f"{tool} wrote other bytes")
    large.with_name("copy").unlink()
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    targets = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        large, copy = Path(folder, "large"), f"{folder}/copy"
        remote = {
            "url": f"http://127.0.0.1:{server.server_port}/large",
            "checksum": write_large(large, options.megabytes),
        }
        cases = {
            "source": ({"file": {"path": copy, "source": str(large)}}, {"copy": {"dest": copy, "src": str(large)}}),
            "download": ({"download": {"path": copy, **remote}}, {"get_url": {"dest": copy, **remote}}),
        }
        table(f"{options.megabytes} MB as a", "Memory, MB", "Ansible's", "CPU, s", "Ansible's", "Ratio of CPU")
        for name, tasks in cases.items():
            works = {
                tool: partial(first_run, tool, task, large)
                for tool, task in zip(("Moorage", "Ansible"), tasks, strict=True)
            }
            ours, theirs = in_turns(works, options.rounds).values()
            seconds = (f"{it:.1f}" for it in (ours.seconds, theirs.seconds, ours.seconds / theirs.seconds))
            row(f"`{name}`", round(ours.megabytes), round(theirs.megabytes), *seconds)
            targets.append(Target(f"MB of memory for a `{name}`", ours.megabytes, at_most=100))
    report(targets)


if __name__ == "__main__":
    main()

"""Templates in Ansible's dialect for many hosts, beside ansible-core: CPU, with equal bytes."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench.measure import MOORAGE, Cost, Target, in_turns, report, row, run, table
from bench.templates import workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workload.write(Path(folder), options.hosts)
        environment = os.environ | {"HOME": folder, "LC_ALL": "C.UTF-8", "MOORAGE_KEY_FILE": f"{folder}/key"}
        render = (sys.executable, "-m", "bench.templates.render")
        printed = set()

        def moorage() -> Cost:
            return run(MOORAGE, "-C", folder, "check", environment=environment)[1]

        def ansible() -> Cost:
            digest, cost = run(*render, "ansible", folder, environment=environment)
            printed.add(digest)
            return cost

        ours, theirs = in_turns({"Moorage": moorage, "Ansible": ansible}, options.rounds).values()
        printed.add(run(*render, "moorage", folder, environment=environment)[0])
    if len(printed) != 1:
        sys.exit(f"the two tools rendered other bytes: {sorted(printed)}")
    ratio = theirs.seconds / ours.seconds
    table("Hosts", "Files", "Bytes", "Moorage", "ansible-core", "Times less CPU")
    seconds = (f"{cost.seconds:.1f} s" for cost in (ours, theirs))
    row(options.hosts, options.hosts * len(workload.TEMPLATES), int(printed.pop().split()[0]), *seconds, f"{ratio:.1f}")
    report([Target("Times less CPU than ansible-core", ratio, at_least=10)])


if __name__ == "__main__":
    main()

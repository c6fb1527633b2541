"""The requests of a plan with nothing to do, for 3 machines and for 30. See docs/performance.md.

It needs `lab/cloud up`, starts a lab host for each server, and removes what it makes.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import yaml

from bench.measure import ROOT, Target, report, row, run, table
from lab.cloudlab.fakes import FaultProxy
from moorage.site import Site

GROUP = {"cloud": "lab-other", "image": "debian-12", "flavor": "tiny", "volumes": [{"size": 1}]}


def requests_of_a_plan(site, counter):
    counter.requests.clear()
    plan = site.plan()
    if plan["steps"] or plan["waiting"]:
        sys.exit(f"the site has not converged: {plan}")
    return len(counter.requests)


def measure(folder, counter, counts):
    clouds = yaml.safe_load((ROOT / ".lab/clouds.yaml").read_text())
    clouds["clouds"]["lab-other"]["auth"]["auth_url"] = counter.auth_url
    (folder / "clouds.yaml").write_text(json.dumps(clouds))
    os.environ |= {"OS_CLIENT_CONFIG_FILE": f"{folder}/clouds.yaml", "MOORAGE_KEY_FILE": f"{folder}/key"}

    def declare(count):
        machines = {"node": GROUP | {"count": count}}
        (folder / "site/site.yaml").write_text(json.dumps({"site": {"name": "bench"}, "machines": machines}))

    (folder / "site").mkdir()
    declare(counts[0])
    requests = []
    with Site(folder / "site") as site:
        try:
            for count in counts:
                declare(count)
                if (result := site.apply(parallel=6))["failed"]:
                    sys.exit(f"apply failed: {[step for step in result['steps'] if step['state'] == 'failed']}")
                requests.append(requests_of_a_plan(site, counter))
                row(count, requests[-1])
        finally:
            site.destroy(allow_destroy=True, parallel=6)
    return requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[3, 30])
    counts = parser.parse_args().counts
    run(ROOT / "lab/hosts", "servers")
    try:
        table("Machines", "Requests of a plan with nothing to do")
        with tempfile.TemporaryDirectory() as folder, FaultProxy() as counter:
            requests = measure(Path(folder), counter, counts)
    finally:
        run(ROOT / "lab/hosts", "down")
    report([Target("Requests that more machines add", requests[-1] - requests[0], at_most=0)])


if __name__ == "__main__":
    main()

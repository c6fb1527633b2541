"""An unchanged run of examples/playbook.yml, with moorage.moorage and with openstack.cloud. See docs/performance.md.

It needs `lab/cloud up`. Both run under one ansible-playbook, and the CPU is that of all its processes.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

import moorage.cloud
from bench.measure import ROOT, Target, peer, report, row, run, table

# This release has openstack.cloud 2.5.0, which fails with the newest openstacksdk.
PEER = ("ansible==12.3.0", "openstacksdk==4.8.0")
OURS, THEIRS = "moorage.moorage", "openstack.cloud"


def prepare(programs, folder, clouds):
    """Our collection from its archive, and the variables with which Ansible finds it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "ANSIBLE_"))}
    environment = {**inherited, "OS_CLIENT_CONFIG_FILE": str(clouds), "ANSIBLE_HOME": str(folder)}
    environment["LC_ALL"] = "C.UTF-8"
    galaxy = (programs / "ansible-galaxy", "collection")
    run(*galaxy, "build", ROOT / "integrations/ansible", "--output-path", folder, environment=environment)
    run(*galaxy, "install", "--offline", *folder.glob("*.tar.gz"), environment=environment)
    return environment


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clouds", type=Path, default=ROOT / ".lab/clouds.yaml", help="a file with the cloud `lab`")
    options = parser.parse_args()
    cloud = moorage.cloud.connect("lab", config_file=options.clouds)
    variables = json.dumps({"cloud": "lab", "image": "bench", "label": "bench"})
    programs = peer("ansible", *PEER, f"--editable={ROOT}[cloud]")
    with tempfile.TemporaryDirectory() as name:
        environment = prepare(programs, folder := Path(name), options.clouds.resolve())

        def play(collection, *words):
            file = folder / f"{collection}.yml"
            file.write_text((ROOT / "examples/playbook.yml").read_text().replace(OURS, collection))
            command = (programs / "ansible-playbook", file, "-e", variables, *words)
            output, cost = run(*command, environment=environment)
            addresses = sorted(set(re.findall(r"\d+\.\d+\.\d+\.\d+", output)))
            return int(re.search(r"ok=\d+ +changed=(\d+)", output)[1]), addresses, cost.seconds

        cloud.images.ensure("bench", file=__file__)
        try:
            # The peer builds, so this also shows that a playbook which is moved finds nothing to change.
            play(THEIRS)
            # The two take turns, so that a busy machine slows both.
            ours, theirs = zip(*((play(OURS), play(THEIRS)) for _ in range(options.rounds)), strict=True)
        finally:
            play(OURS, "-e", "state=absent")
            cloud.images.delete("bench")
    if any(changed or not addresses or addresses != ours[0][1] for changed, addresses, _ in (*ours, *theirs)):
        sys.exit(f"a run changed something, or the results differ: {ours} {theirs}")
    a, b = (statistics.median(cpu for _, _, cpu in runs) for runs in (ours, theirs))
    table("Work", OURS, THEIRS, "Ratio")
    row("An unchanged run", f"{a:.1f} s", f"{b:.1f} s", f"{a / b:.2f}")
    report([Target(f"An unchanged run: share of {THEIRS}'s CPU", a / b, at_most=0.5)])


if __name__ == "__main__":
    main()

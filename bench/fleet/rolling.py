"""One change on many hosts over SSH, made one host at a time and all at once."""

import argparse
import os
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import yaml

from bench.fleet import workload
from bench.measure import MOORAGE, Cost, Target, in_turns, need_program, report, row, run, table
from bench.ssh.server import ADDRESSES, SSHD, serving

_PORTS = count(9000)


def declare(site: Path, config: Path, *, serial: bool, output: bool) -> None:
    """`base` gets a new port, so that each host writes a file and runs a command."""
    declared = yaml.safe_load((site / "site.yaml").read_text())
    declared["host_defaults"] = {"ssh": {"config": str(config)}}
    base = declared["components"]["base"]
    base["settings"]["port"]["default"] = next(_PORTS)
    base.pop("serial", None)
    base["settings"].pop("printed", None)
    if serial:
        base["serial"] = 1
    if output:
        base["settings"]["printed"] = {"type": "string", "output": {"task": "reload"}}
    (site / "site.yaml").write_text(yaml.safe_dump(declared, sort_keys=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    need_program(SSHD, "openssh-server")
    targets = []
    with tempfile.TemporaryDirectory() as temporary, serving(Path(temporary), Path(temporary, "state")) as (config, _):
        folder, site = Path(temporary), Path(temporary, "site")
        config.write_text(f"HostName {ADDRESSES[0]}\n{config.read_text()}")
        workload.write(site, options.hosts, root=f"{folder}/out/{{{{ host.name }}}}")
        environment = os.environ | {"HOME": temporary, "MOORAGE_KEY_FILE": f"{folder}/secrets"}

        def change(*, serial: bool, output: bool) -> Cost:
            declare(site, config, serial=serial, output=output)
            return run(MOORAGE, "-C", site, "apply", "--yes", environment=environment)[1]

        table("Hosts", "The command's output", "All at once", "`serial: 1`", "Ratio")
        for output in (False, True):
            change(serial=False, output=output)
            works = {name: partial(change, serial=name == "serial", output=output) for name in ("parallel", "serial")}
            parallel, serial = (cost.seconds for cost in in_turns(works, options.rounds).values())
            use = "Is a setting" if output else "Is not used"
            row(options.hosts, use, f"{parallel:.1f} s", f"{serial:.1f} s", f"{serial / parallel:.2f}")
            targets.append(Target(f"`serial: 1`, where the output {use.lower()}", serial / parallel, at_most=1.5))
    report(targets)


if __name__ == "__main__":
    main()

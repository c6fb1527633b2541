"""Runs the benchmarks, each beside its peer, and prints the tables of docs/performance.md."""

import argparse
import compileall
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from bench.measure import ROOT, run


class Part(NamedTuple):
    title: str
    command: str
    """A module, and its arguments."""
    needs_lab: bool = False


PARTS = {
    "fleet": Part("A site with tasks", "bench.fleet.run"),
    "rolling": Part("A rolling change", "bench.fleet.rolling"),
    "config": Part("Settings alone", "bench.config.run"),
    "writers": Part("Writers at once", "bench.writers"),
    "ssh": Part("Tasks over SSH", "bench.ssh.run"),
    "templates": Part("Templates in Ansible's dialect", "bench.templates.run"),
    "streaming": Part("Large files", "bench.streaming"),
    "server": Part("The server", "bench.config.serving"),
    "disks": Part("Choosing disks, and planning a large cluster", "bench.disks.run"),
    "growth": Part("Growth", "bench.growth"),
    "history": Part("A long history", "bench.history"),
    "large-cloud": Part("Checking a large OpenStack", "bench.openstack check"),
    "openstack": Part("Building OpenStack", "bench.openstack apply"),
    "replay": Part("The cloud library, on replayed pages", "bench.cloud.library replay"),
    "resources": Part("Resources of a fake cloud", "bench.cloud.resources requests"),
    "tofu": Part("Resources, beside OpenTofu", "bench.cloud.resources tofu", needs_lab=True),
    "playbook": Part("Ansible", "bench.cloud.playbook", needs_lab=True),
    "machines": Part("Machines", "bench.cloud.machines", needs_lab=True),
    # Last, since it leaves its servers in the lab.
    "cloud": Part("The cloud library, on the lab", "bench.cloud.library live", needs_lab=True),
}


@contextlib.contextmanager
def fresh_lab() -> Iterator[None]:
    try:
        run(ROOT / "lab/cloud", "down")
        run(ROOT / "lab/cloud", "up")
        yield
    finally:
        run(ROOT / "lab/cloud", "down")


def succeeds(part: Part) -> bool:
    """Each has a process of its own, so that none is charged for what another has left."""
    print(f"\n## {part.title}", flush=True)
    began = time.monotonic()
    status = subprocess.run([sys.executable, "-m", *part.command.split()], cwd=ROOT, timeout=7200).returncode
    print(f"[{part.title}: {time.monotonic() - began:.0f} s]", file=sys.stderr)
    return status == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", usage='make bench [PARTS="PART ..."]', description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    alone = [name for name in PARTS if name in names and not PARTS[name].needs_lab]
    with_lab = [name for name in PARTS if name in names and PARTS[name].needs_lab]
    if os.geteuid() and (privileged := [name for name in names if name in with_lab or name in ("replay", "openstack")]):
        others = " ".join(name for name in names if name not in privileged)
        parser.error(f'only root can run {", ".join(privileged)}; the others run with PARTS="{others}"')
    compileall.compile_dir(ROOT / "src", quiet=1)
    failed = [name for name in alone if not succeeds(PARTS[name])]
    if with_lab:
        with fresh_lab():
            failed += [name for name in with_lab if not succeeds(PARTS[name])]
    if failed:
        sys.exit(f"\nThese did not run to their end: {', '.join(failed)}")


if __name__ == "__main__":
    main()

"""What `resources:` costs. See docs/performance.md.

`requests` counts those of an unchanged plan at a fake cloud, and with conda-forge's packages opentofu and
terraform-provider-openstack compares its CPU. `tofu` needs those and `lab/cloud up`. It removes what it makes there.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from bench.measure import MOORAGE, ROOT, Target, in_turns, median, report, row, run, table
from lab.cloudlab.fakes import FaultProxy
from lab.cloudlab.tenant import FakeTenant

PROVIDER = "terraform-provider-openstack"
SHARE = "An unchanged run's CPU, as a share of OpenTofu's"
LIBRARIES = (
    "import gc, os; gc.disable(); "
    "import click, keystoneauth1.identity, keystoneauth1.loading, keystoneauth1.session, msgspec, yaml; os._exit(0)"
)
"""What a run costs before any of Moorage's own code."""


class Figures(NamedTuple):
    seconds: float
    cpu: float
    requests: int


def tenant(groups):
    """Five resources for each group."""
    names = {f"bench{number}": f"10.{100 + number // 250}.{number % 250}.0/24" for number in range(groups)}
    return {
        "networks": {name: {} for name in names},
        "subnets": {name: {"network": name, "cidr": cidr} for name, cidr in names.items()},
        "security_groups": {name: {} for name in names},
        "ports": {name: {"network": name, "security_groups": [name]} for name in names},
        "volumes": {name: {"size": 1} for name in names},
    }


def for_tofu(declared):
    def each(collection, fields):
        return {name: {"name": name, **fields(name, it)} for name, it in declared[collection].items()}

    def of(kind, name):
        return f"${{openstack_networking_{kind}_v2.{name}.id}}"

    def port(name, _):
        fixed = [{"subnet_id": of("subnet", name)}]
        return {"network_id": of("network", name), "security_group_ids": [of("secgroup", name)], "fixed_ip": fixed}

    return {
        "terraform": {"required_providers": {"openstack": {"source": f"{PROVIDER}/openstack"}}},
        "provider": {"openstack": {"cloud": "lab-other"}},
        "resource": {
            "openstack_networking_network_v2": each("networks", lambda name, it: {}),
            "openstack_networking_subnet_v2": each(
                "subnets", lambda name, it: {"network_id": of("network", name), "cidr": it["cidr"]}
            ),
            "openstack_networking_secgroup_v2": each("security_groups", lambda name, it: {}),
            "openstack_networking_port_v2": each("ports", port),
            "openstack_blockstorage_volume_v3": each("volumes", lambda name, it: it),
        },
    }


def measured(counter, *command, expected=""):
    counter.requests.clear()
    began = time.monotonic()
    said, cost = run(*command)
    if expected not in said:
        sys.exit(f"{command} did not say {expected!r}:\n{said}")
    return Figures(time.monotonic() - began, cost.seconds, len(counter.requests))


def site_with(folder, cloud, groups):
    (folder / "site").mkdir(exist_ok=True)
    (folder / "site/site.yaml").write_text(json.dumps({"resources": {"bench": {"cloud": cloud, **tenant(groups)}}}))
    return MOORAGE, "-C", folder / "site"


def use_clouds(folder, clouds):
    (folder / "clouds.yaml").write_text(json.dumps(clouds))
    os.environ |= {"OS_CLIENT_CONFIG_FILE": f"{folder}/clouds.yaml", "MOORAGE_KEY_FILE": f"{folder}/key"}


def requests(folder):
    table("Resources", "Requests of a plan with nothing to do", "Its CPU")
    counts = []
    with FakeTenant() as fake:
        use_clouds(folder, {"clouds": {"fake": {"auth": fake.auth}}})
        for groups in (6, 60):
            moorage = site_with(folder, "fake", groups)
            run(*moorage, "apply", "--yes")
            plan = median([measured(fake, *moorage, "plan", expected="Nothing to do.") for _ in range(3)])
            row(5 * groups, plan.requests, f"{plan.cpu:.2f} s")
            counts.append(plan.requests)
    report([Target("Requests that more resources add", counts[1] - counts[0], at_most=0)])
    if peer := tofu_in(folder):
        unchanged_beside(peer, folder)


class TofusTenant(FakeTenant):
    """The fake, with what the provider needs beyond what Moorage does."""

    def __init__(self):
        super().__init__()
        self.catalog["volumev3"] = self.catalog["block-storage"]

    def add(self, path, **given):
        raw = super().add(path, **given)
        if path == "volumes":
            raw["created_at"] = raw["created_at"].replace("Z", ".000000")
        elif path == "subnets":
            raw["gateway_ip"] = raw["cidr"].replace("0/24", "1")
        return raw

    def answer(self, request):
        response = super().answer(request)
        is_accepted = request.method == "POST" and request.path.endswith("/volumes")
        return response._replace(status=202) if is_accepted else response


def unchanged_beside(peer, folder):
    """A client's CPU hardly depends on who answers, so here the two can take turns."""
    (folder := folder / "turns").mkdir()
    with FakeTenant() as ours, TofusTenant() as theirs:
        use_clouds(folder, {"clouds": {"ours": {"auth": ours.auth}, "lab-other": {"auth": theirs.auth}}})
        moorage = *site_with(folder, "ours", 10), "apply", "--yes"
        apply = *peer, "apply", "-auto-approve", "-no-color"
        run(*moorage)
        run(*apply)
        works = {
            "OpenTofu": lambda: measured(theirs, *apply, expected="0 added, 0 changed").cpu,
            "Moorage": lambda: measured(ours, *moorage, expected=" 0 changed").cpu,
            "Importing Moorage's libraries alone": lambda: run(sys.executable, "-c", LIBRARIES)[1].seconds,
        }
        cpu = in_turns(works, 9)
    table("An unchanged run of 50 resources", "CPU", "Share of OpenTofu's")
    for title, seconds in cpu.items():
        row(title, f"{seconds:.2f} s", f"{seconds / cpu['OpenTofu']:.2f}")
    report([Target(SHARE, cpu["Moorage"] / cpu["OpenTofu"], at_most=0.2)])


def provider():
    """The folder of the provider's program, which conda-forge installs beside `tofu`."""
    program = shutil.which("tofu")
    found = sorted(Path(program).resolve().parents[1].glob(f"plugins/**/{PROVIDER}_v*")) if program else []
    return found[-1].parent if found else None


def tofu_in(folder):
    """The command for 50 resources in the cloud `lab-other`, or None if the peer is not installed."""
    if not provider():
        print(f"\nThis part needs conda-forge's opentofu and {PROVIDER}, with `tofu` on the PATH. It was left out.")
        return None
    overrides = f'dev_overrides {{ "{PROVIDER}/openstack" = "{provider()}" }}'
    (folder / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
    os.environ |= {"TF_CLI_CONFIG_FILE": f"{folder}/tofurc", "CHECKPOINT_DISABLE": "1"}
    (folder / "tofu").mkdir()
    (folder / "tofu/main.tf.json").write_text(json.dumps(for_tofu(tenant(10))))
    return "tofu", f"-chdir={folder}/tofu"


def tofu(folder):
    if not (peer := tofu_in(folder)):
        return
    clouds = yaml.safe_load((ROOT / ".lab/clouds.yaml").read_text())
    with FaultProxy() as counter:
        clouds["clouds"]["lab-other"]["auth"]["auth_url"] = counter.auth_url
        use_clouds(folder, clouds)
        moorage = site_with(folder, "lab-other", 10)
        ours = applied(
            counter, (*moorage, "apply", "--yes"), " 0 changed", (*moorage, "destroy", "--yes", "--allow-destroy")
        )
        apply = *peer, "apply", "-auto-approve", "-no-color"
        theirs = applied(counter, apply, "0 added, 0 changed", (*peer, "destroy", "-auto-approve"))
    table("Run", "Measure", "Moorage", "OpenTofu", "Ratio")
    for title, mine, other in zip(("The first", "An unchanged one"), ours, theirs, strict=True):
        row(title, "Time", f"{mine.seconds:.1f} s", f"{other.seconds:.1f} s", f"{mine.seconds / other.seconds:.2f}")
        row(title, "CPU", f"{mine.cpu:.2f} s", f"{other.cpu:.2f} s", f"{mine.cpu / other.cpu:.2f}")
        row(title, "Requests", mine.requests, other.requests, f"{mine.requests / other.requests:.2f}")
    report([Target(SHARE, ours[1].cpu / theirs[1].cpu, at_most=0.2)])


def applied(counter, apply, unchanged, destroy):
    """The figures of the first run, and the medians of five unchanged ones."""
    try:
        first = measured(counter, *apply)
        return first, median([measured(counter, *apply, expected=unchanged) for _ in range(5)])
    finally:
        run(*destroy)


def main():
    parts = {"requests": requests, "tofu": tofu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[parser.parse_args().part](Path(folder))


if __name__ == "__main__":
    main()

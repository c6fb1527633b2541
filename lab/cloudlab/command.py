"""The `lab/cloud` command."""

import argparse
import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from . import contents, databases, install, processes, settings
from .install import Release
from .places import CLOUDS_FILE, ETC, HERE, KEYSTONE, PASSWORD, STATE, LabError
from .services import CORE, MORE, Service, command, config_file, environment
from .variants import VARIANTS

_SHAPE = STATE / "shape.json"
_STARTED = time.monotonic()


class Shape(NamedTuple):
    release: str
    more: bool
    variants: list[str]

    @property
    def services(self) -> tuple[Service, ...]:
        return CORE + MORE if self.more else CORE


def _say(text: str) -> None:
    print(f"[{time.monotonic() - _STARTED:4.0f} s] {text}", file=sys.stderr, flush=True)


def _running_shape() -> Shape | None:
    """What is up, if all of it is."""
    if not (_SHAPE.exists() and processes.namespace_exists()):
        return None
    whole = all(processes.running(file.name) for file in (STATE / "pid").iterdir())
    return Shape(**json.loads(_SHAPE.read_text())) if whole else None


def up(wanted: Shape) -> None:
    if wanted.more and wanted.release != "current":
        raise LabError("--more needs the current release")
    shape = _running_shape()
    if shape is None or shape.release != wanted.release or wanted.more > shape.more:
        down()
        shape = wanted._replace(variants=[])
        _build(shape)
    _switch(shape, wanted.variants)
    _write_clouds_file()
    _say(f"cloud 'lab' is up: export OS_CLIENT_CONFIG_FILE={CLOUDS_FILE}")


def down() -> None:
    processes.remove_namespace()
    shutil.rmtree(STATE, ignore_errors=True)
    CLOUDS_FILE.unlink(missing_ok=True)


def _install(name: str) -> Release:
    if name != "current":
        install.programs()
        return install.release(name)
    with ThreadPoolExecutor(1) as pool:
        programs = pool.submit(install.programs)
        release = install.release(name)
        programs.result()
    return release


def _build(shape: Shape) -> None:
    _say("installing")
    release = _install(shape.release)
    for folder in ("log", "pid", "tmp", "data/instances", "data/swift/disk"):
        (STATE / folder).mkdir(parents=True)
    processes.make_namespace()
    _configure(release, shape)
    _say("starting the databases")
    databases.start_messaging()
    databases.start(release, shape.services)
    _say("starting the services")
    keystone, *others = shape.services
    _start(release, keystone.processes)
    processes.call("swift-rings", command(release, f"rings {ETC}/swift"), environment(release))
    _await([keystone])
    contents.register(contents.Admin(), shape.services)
    lines = {name: line for service in others for name, line in service.processes.items()}
    # nova-compute gives up if placement does not answer, and waits ten seconds if the conductor does not.
    late = {"nova-compute": lines.pop("nova-compute")}
    _start(release, lines)
    _await(others)
    _start(release, late)
    _say("adding flavors and networks")
    _furnish(release, shape)
    _SHAPE.write_text(json.dumps(shape._asdict()))


def _furnish(release: Release, shape: Shape) -> None:
    admin = contents.Admin()
    contents.furnish(admin, shape.more)
    everything = [name for service in shape.services for name in service.processes]
    processes.until(lambda: contents.has_hypervisor(admin), "the hypervisor", needs=everything)
    steps = [f"nova-manage --config-file {config_file('nova')} cell_v2 discover_hosts --strict"]
    if shape.more:
        pools = HERE / "inside/pools.yaml"
        steps.append(f"designate-manage --config-file {config_file('designate')} pool update --file {pools}")
    for step in steps:
        processes.call("furnish", command(release, step), environment(release))
    processes.until(lambda: contents.has_storage(admin), "the volume backend", needs=["cinder-volume", "cinder-backup"])


def _configure(release: Release, shape: Shape) -> list[Service]:
    """Write every file, and return the services whose files changed."""
    chosen = [VARIANTS[name] for name in shape.variants]
    changed = []
    for service in shape.services:
        extra = [variant.settings.get(service.name, {}) for variant in chosen]
        policy = {name: rule for variant in chosen for name, rule in variant.policy.get(service.name, {}).items()}
        if settings.write(service, release, extra, policy):
            changed.append(service)
    return changed


def _start(release: Release, lines: dict[str, str]) -> None:
    for name, line in lines.items():
        processes.stop(name)
        processes.start(name, command(release, line, name), environment(release))


def _await(services: Sequence[Service]) -> None:
    for service in services:
        api = next(iter(service.processes))
        processes.until(lambda service=service: contents.answers(service), service.name, needs=[api])


def _switch(shape: Shape, variants: list[str]) -> None:
    release, wanted = install.release(shape.release), shape._replace(variants=variants)
    changed = _configure(release, wanted)
    for service in changed:
        lines = list(service.processes.items())
        _start(release, dict(lines if service.name == "swift" else lines[:1]))
    _await(changed)
    contents.switch(contents.Admin(), shape.variants, variants)
    _SHAPE.write_text(json.dumps(wanted._asdict()))


def _write_clouds_file() -> None:
    text = "clouds:\n"
    for cloud, user in (("lab", "demo"), ("lab-other", "other"), ("lab-admin", "admin")):
        text += (
            f"  {cloud}:\n    region_name: RegionOne\n    auth:\n      auth_url: {KEYSTONE}\n"
            f"      username: {user}\n      password: {PASSWORD}\n      project_name: {user}\n"
            "      user_domain_id: default\n      project_domain_id: default\n"
        )
    CLOUDS_FILE.parent.mkdir(exist_ok=True)
    CLOUDS_FILE.write_text(text)


def _parser() -> argparse.ArgumentParser:
    variants = "variants:\n" + "\n".join(f"  {name:16}{variant.summary}" for name, variant in VARIANTS.items())
    parser = argparse.ArgumentParser(prog="lab/cloud", description="A real OpenStack control plane on this machine.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    start = verbs.add_parser(
        "up",
        help="install and start the cloud, or switch its variants",
        epilog=variants,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    start.add_argument("--release", choices=("current", "zed"), default="current")
    start.add_argument("--more", action="store_true", help=f"add {', '.join(service.name for service in MORE)}")
    start.add_argument("--variant", action="append", default=[], choices=VARIANTS, metavar="NAME")
    verbs.add_parser("down", help="stop the cloud and remove its data")
    verbs.add_parser("status", help="print what is up, as JSON")
    verbs.add_parser("peers", help="install openstacksdk and its command, and print their directory")
    return parser


def main() -> None:
    options = _parser().parse_args()
    try:
        if os.geteuid():
            raise LabError("the lab makes a network namespace, so run it as root")
        if options.verb == "up":
            up(Shape(options.release, options.more, options.variant))
        elif options.verb == "down":
            down()
        elif options.verb == "peers":
            print(install.peers() / "bin")
        else:
            shape = _running_shape()
            print(json.dumps(shape and shape._asdict()))
    except LabError as error:
        sys.exit(f"lab/cloud: {error}")

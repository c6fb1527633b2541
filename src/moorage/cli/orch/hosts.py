"""`orch host`."""

from fnmatch import fnmatchcase
from typing import Any

import click

from moorage.cli.orch.backend import emit, force_option, read, table, writing
from moorage.cli.output import json_option, show
from moorage.results.commands import OrchestratorHost

_name = click.argument("name")


@click.group()
def host() -> None:
    """Add, label, drain and remove hosts, and put them in maintenance."""


@host.command()
@click.option("--label", metavar="LABEL", help="Only those with this label.")
@click.option("--host-pattern", "--host_pattern", "pattern", default="*", metavar="GLOB", help="Only those that match.")
@json_option
def ls(label: str | None, pattern: str, as_json: bool) -> None:
    """List the hosts."""
    nodes = [
        it for it in read(lambda it: it.get_hosts()) if label in (None, *it.labels) and fnmatchcase(it.name, pattern)
    ]
    rows = [OrchestratorHost(hostname=it.name, addr=it.addr, labels=it.labels, status=it.status) for it in nodes]
    table(rows, as_json, "hostname", "addr", "labels", "status")


@host.command()
@_name
@click.argument("addr", required=False)
@click.argument("more", nargs=-1, metavar="[LABEL]...")
@click.option("--labels", multiple=True, metavar="A,B", help="Labels, too.")
@writing
def add(orchestrator: Any, name: str, addr: str | None, more: tuple[str, ...], labels: tuple[str, ...]) -> Any:
    """Add a host, to be reached as `host_defaults` says."""
    return orchestrator.add_host(name, addr, [label for each in (*more, *labels) for label in each.split(",") if label])


@host.command()
@_name
@click.option("--offline", is_flag=True, help="It is dead: do not contact it, and give up its OSDs. Needs --force.")
@force_option
@writing
def rm(orchestrator: Any, name: str, offline: bool, force: bool) -> Any:
    """Remove a host that has been drained, or a dead one."""
    return orchestrator.remove_host(name, force, offline)


@host.command("set-addr")
@_name
@click.argument("addr")
@writing
def set_addr(orchestrator: Any, name: str, addr: str) -> Any:
    """Change the address at which a host is reached."""
    return orchestrator.update_host_addr(name, addr)


@host.command()
@click.argument("words", nargs=-1, required=True, metavar="[stop] NAME")
@click.option("--zap-osd-devices", "zap", is_flag=True, help="Wipe its OSDs' disks.")
@force_option
@writing
def drain(orchestrator: Any, words: tuple[str, ...], zap: bool, force: bool) -> Any:
    """Move every daemon off a host, and place none there again. With `stop`, undo that."""
    if words[:-1] not in ((), ("stop",)):
        raise click.UsageError("name one host")
    return orchestrator.stop_drain_host(words[1]) if words[1:] else orchestrator.drain_host(words[0], force, zap)


@host.command("ok-to-stop")
@_name
@json_option
def ok_to_stop(name: str, as_json: bool) -> None:
    """Say whether the cluster can do without a host."""
    emit(read(lambda it: it.host_ok_to_stop(name)), as_json, show)


@host.group()
def label() -> None:
    """Label hosts. Placements follow."""


@label.command("add")
@_name
@click.argument("word", metavar="LABEL")
@writing
def label_add(orchestrator: Any, name: str, word: str) -> Any:
    """Give a host a label."""
    return orchestrator.add_host_label(name, word)


@label.command("rm")
@_name
@click.argument("word", metavar="LABEL")
@writing
def label_rm(orchestrator: Any, name: str, word: str) -> Any:
    """Take a label off a host."""
    return orchestrator.remove_host_label(name, word)


@host.group()
def maintenance() -> None:
    """Take a host out of service without Ceph moving its data."""


@maintenance.command("enter")
@_name
@force_option
@writing
def enter(orchestrator: Any, name: str, force: bool) -> Any:
    """Stop its daemons, and leave it alone."""
    return orchestrator.enter_host_maintenance(name, force)


@maintenance.command("exit")
@_name
@writing
def leave(orchestrator: Any, name: str) -> Any:
    """Start its daemons again."""
    return orchestrator.exit_host_maintenance(name)

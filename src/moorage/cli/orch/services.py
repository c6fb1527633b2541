"""The `orch` commands about services and their daemons."""

import sys
from pathlib import Path
from typing import Any

import click

from moorage.base.errors import Faults, refusal
from moorage.base.text import decode, read_text
from moorage.base.yamlout import dump
from moorage.cli.options import FILE
from moorage.cli.orch.backend import emit, force_option, read, refresh_option, table, writing
from moorage.cli.output import Json, json_option

_ACTIONS = {
    "start": "Start",
    "stop": "Stop, until started again,",
    **dict.fromkeys(("restart", "redeploy", "reconfig"), "Restart, when that is safe,"),
    "rotate-key": "Give a new key, with a restart, to",
}


@click.command()
@click.argument("names", nargs=-1, metavar="[TYPE] [NAME]")
@click.option(
    "--service-type", "--service_type", "--service-name", "--service_name", "more", multiple=True, hidden=True
)
@click.option("--export", is_flag=True, help="Print the specs, as documents for a site file.")
@refresh_option
@json_option
def ls(names: tuple[str, ...], more: tuple[str, ...], export: bool, refresh: bool, as_json: bool) -> None:
    """List the services."""
    found = read(lambda it: it.list_services(refresh))
    rows = [it for it in found if {*names, *more} <= {it["service_name"], it["service_name"].partition(".")[0]}]
    if export:
        documents = [row["document"] for row in rows if row["document"]]
        emit(documents, as_json, lambda _: print("---\n".join(map(dump, documents)), end=""))
    else:
        table(rows, as_json, "service_name", "running", "size", "unmanaged", "hosts")


@click.command()
@click.argument("host", required=False)
@click.option("--hostname", hidden=True)
@click.option("--daemon-type", "--daemon_type", "kind", metavar="TYPE")
@click.option("--daemon-id", "--daemon_id", "identifier", metavar="ID")
@click.option("--service-name", "--service_name", "service", metavar="NAME")
@refresh_option
@json_option
def ps(
    host: str | None,
    hostname: str | None,
    kind: str | None,
    identifier: str | None,
    service: str | None,
    refresh: bool,
    as_json: bool,
) -> None:
    """List the daemons."""
    found = read(lambda it: it.describe_service(kind, identifier, host or hostname, refresh))
    rows = [
        {"name": f"{it.service_type}.{it.service_instance}"} | it.to_json()
        for it in found
        if service in (None, it.service_name)
    ]
    table(rows, as_json, "name", "nodename", "status_desc", "version", "service_url")


@click.command()
@click.argument("words", nargs=-1, metavar="[TYPE [ID] [PLACEMENT]]")
@click.option("-i", "--in-file", "file", metavar="FILE", type=FILE, help="cephadm's documents; - is standard input.")
@click.option("--placement", metavar="TEXT", help="Such as 3, 'h1 h2', 'label:mon' or 'node*'.")
@click.option("--all-available-devices", "everything", is_flag=True, help="With osd: every blank disk of every host.")
@click.option("--unmanaged", is_flag=True, help="Add and remove none of its daemons.")
@click.option("--port", metavar="N", help="With rgw, nfs or iscsi.")
@click.option("--realm", metavar="NAME", help="With rgw.")
@click.option("--zone", metavar="NAME", help="With rgw.")
@writing
def apply(orchestrator: Any, words: tuple[str, ...], file: str | None, **options: Any) -> Any:
    """Declare services, over those of the site's files."""
    if not file:
        return orchestrator.apply([_document(list(words), **options)], "the command line")
    if words[1:] or any(options.values()):
        raise refusal("-i cannot be combined with a placement or a service's options", "put those in the file")
    name = "standard input" if file == "-" else file
    return orchestrator.apply(
        _documents(decode(sys.stdin.buffer.read(), name) if file == "-" else read_text(Path(file), file), name), name
    )


def _documents(text: str, file: str) -> list[Any]:
    from moorage.ceph.drives.offline import documents

    faults = Faults()
    found = [fields.data for fields in documents(text, file, faults)]
    faults.raise_if_any()
    return found


def _document(words: list[str], placement: str | None, everything: bool, unmanaged: bool, **own: str | None) -> Json:
    from moorage.ceph.reading.placements import from_words
    from moorage.ceph.services import ALL_SERVICES, SINGLETONS

    if not words or everything != (words[0] == "osd"):
        raise refusal("there is nothing to apply", "give -i FILE, a TYPE, or osd --all-available-devices")
    document: Json = {"service_type": (kind := words.pop(0))} | ({"unmanaged": True} if unmanaged else {})
    if kind not in (*SINGLETONS, "osd") and words:
        document["service_id"] = words.pop(0)
    if placement and words:
        raise refusal("the placement is given twice", "keep one of them")
    if text := placement or " ".join(words) or ("*" if everything else ""):
        document["placement"] = from_words(text)
    keys = {
        "port": ALL_SERVICES[kind].port_key if kind in ALL_SERVICES else "port",
        "realm": "rgw_realm",
        "zone": "rgw_zone",
    }
    spec: Json = {keys[key]: value for key, value in own.items() if value}
    if everything:
        document["service_id"] = "all-available-devices"
        spec["data_devices"] = {"all": True}
    return document | ({"spec": spec} if spec else {})


@click.command()
@click.argument("name")
@writing
def rm(orchestrator: Any, name: str) -> Any:
    """Remove a service. An OSD spec's daemons keep running, and no data is deleted."""
    return orchestrator.remove_service(name)


@click.command()
@click.argument("name")
@writing
def reset(orchestrator: Any, name: str) -> Any:
    """Let the files' declaration of a host or a service count again."""
    return orchestrator.reset(name)


def _managing(verb: str, value: bool, text: str) -> click.Command:
    return click.command(verb, help=text)(
        click.argument("name")(writing(lambda orchestrator, name: orchestrator.set_unmanaged(name, value)))
    )


def _action(action: str, whole: bool) -> click.Command:
    def act(orchestrator: Any, name: str, force: bool) -> Any:
        kind, _, identifier = name.partition(".")
        return (
            orchestrator.service_action(action, kind, identifier or kind, None, force)
            if whole
            else orchestrator.daemon_action(action, name, force)
        )

    what = "every daemon of a service" if whole else "a daemon"
    return click.command(action, help=f"{_ACTIONS[action]} {what}.")(click.argument("name")(force_option(writing(act))))


@click.group(commands=[_action(action, whole=False) for action in _ACTIONS])
def daemon() -> None:
    """Act on one daemon."""


@daemon.command()
@click.argument("kind", type=click.Choice(["osd"]), metavar="osd")
@click.argument("where", metavar="HOST:PATH[,PATH][,KEY=VALUE]...")
@click.argument("method", type=click.Choice(["lvm", "raw"]), required=False)
@writing
def add(orchestrator: Any, kind: str, where: str, method: str | None) -> Any:
    """Make OSDs on named disks. Other daemons are placed with `orch apply`."""
    host, _, listed = where.partition(":")
    spec: dict[str, Any] = {"method": method} if method else {}
    key = "data_devices"
    for item in listed.split(","):
        if "=" in item and not item.startswith("/"):
            key, _, item = item.partition("=")
        if key.endswith("_devices"):
            spec.setdefault(key, {"paths": []})["paths"].append(item)
        elif spec.setdefault(key, item) != item:
            raise refusal(f"'{key}' is given two values", "name disks after data_devices=")
    return orchestrator.create_osds({"service_type": kind, "placement": {"hosts": [host]}, "spec": spec})


@daemon.command("rm", hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("names", nargs=-1)
def daemon_rm(names: tuple[str, ...]) -> None:
    raise refusal(
        "a single daemon cannot be removed, as its placement would create it again",
        "change the placement with `orch apply`, or use `orch osd rm`",
    )


COMMANDS = [
    *(ls, ps, apply, rm, reset, daemon),
    *(_action(action, whole=True) for action in _ACTIONS),
    _managing("set-unmanaged", True, "Add and remove none of a service's daemons."),
    _managing("set-managed", False, "Have a service follow its placement again."),
]

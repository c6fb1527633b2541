"""`import`: site files from what another tool or a cloud holds."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moorage.base.errors import Position, refusal
from moorage.cli.options import FILE
from moorage.cli.output import counted, emit, json_option, show

if TYPE_CHECKING:
    from moorage.importing.cloud import ImportedCloud
    from moorage.importing.model import Source
    from moorage.importing.writing import Imported

_recipient_option = click.option(
    "--recipient",
    "recipients",
    metavar="[NAME=]KEY",
    multiple=True,
    help="Encrypt secrets to this public key (default: your own). It may be repeated.",
)
_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=600,
    metavar="S",
    help="How long the tool may take (default: 600).",
)


@click.group("import")
def import_command() -> None:
    """Write site files from what another tool or a cloud holds."""


@import_command.command()
@click.option("-i", "--inventory", "inventories", type=FILE, multiple=True, required=True, help="As Ansible takes it.")
@click.option(
    "--playbook-dir",
    type=click.Path(exists=True, file_okay=False),
    help="Read the group_vars, host_vars and plug-ins there too.",
)
@click.option("-e", "--extra-vars", metavar="@FILE", multiple=True, help="A file of variables that beat all others.")
@click.option("--vault-password-file", type=FILE, multiple=True, help="As Ansible takes it.")
@click.option("--vault-id", metavar="ID", multiple=True, help="As Ansible takes it.")
@click.option("-J", "--ask-vault-pass", is_flag=True, help="Ask for the vault's password.")
@_recipient_option
@_timeout_option
@json_option
def ansible(
    inventories: tuple[str, ...],
    playbook_dir: str | None,
    extra_vars: tuple[str, ...],
    vault_password_file: tuple[str, ...],
    vault_id: tuple[str, ...],
    ask_vault_pass: bool,
    recipients: tuple[str, ...],
    timeout: float,
    as_json: bool,
) -> None:
    """Import an inventory: hosts, groups as labels, and variables as the settings of `vars`."""
    from moorage.importing.ansible import Request, read

    if not all(each.startswith("@") for each in extra_vars):
        raise refusal("--extra-vars takes only files here", "write it as in -e @globals.yml")
    if any(each.rpartition("@")[2] in ("prompt", "prompt_ask_vault_pass") for each in vault_id):
        raise refusal("Ansible cannot ask for a password here", "use --ask-vault-pass")
    vault = [f"--vault-password-file={path}" for path in vault_password_file]
    vault += [f"--vault-id={each}" for each in vault_id]

    def source() -> "Source":
        password = click.prompt("Vault password", hide_input=True, err=True) if ask_vault_pass else ""
        files = tuple(each[1:] for each in extra_vars)
        return read(Request(inventories, playbook_dir or "", files, tuple(vault), password, timeout))

    _import(source, recipients, as_json)


@import_command.command()
@click.argument("config", type=FILE)
@click.option("--facts", type=FILE, multiple=True, required=True, help="A node's facts, or a directory of such files.")
@click.option("--environment", default="production", metavar="NAME", help="Puppet's environment (default: production).")
@_recipient_option
@_timeout_option
@json_option
def hiera(
    config: str, facts: tuple[str, ...], environment: str, recipients: tuple[str, ...], timeout: float, as_json: bool
) -> None:
    """Import a Hiera 5 tree: nodes as hosts, levels as labels, and keys as the settings of `vars`."""
    from moorage.importing.hiera import Request, read

    _import(lambda: read(Request(config, facts, environment, timeout)), recipients, as_json)


@import_command.command()
@click.option("--cloud", "name", required=True, metavar="NAME", help="A cloud of clouds.yaml.")
@click.option("--region", default="", metavar="NAME", help="One of its regions.")
@click.option("--component", default="", metavar="NAME", help="What to call it and its file (default: as the cloud).")
@click.option("--take-over", is_flag=True, help="Let `apply` own the resources, and not only use them.")
@json_option
def cloud(name: str, region: str, component: str, take_over: bool, as_json: bool) -> None:
    """Import a project of a cloud: what it holds, as `resources`."""
    from moorage.importing.cloud import import_cloud

    site: Path = click.get_current_context().obj.site
    result = import_cloud(site, name, region, component, take_over=take_over)
    emit(result, as_json, lambda _: show("\n".join(_cloud_lines(result, site))))


def _cloud_lines(result: "ImportedCloud", site: Path) -> list[str]:
    kinds = ", ".join(f"{name} {count}" for name, count in result.resources.items())
    wrote = f"Wrote {counted(sum(result.resources.values()), 'resource')} to {site / result.file}"
    return [*result.notes, f"{wrote}: {kinds}." if kinds else f"{wrote}."]


def _import(read: "Callable[[], Source]", recipients: tuple[str, ...], as_json: bool) -> None:
    from moorage.importing.sealing import Sealer
    from moorage.importing.writing import refuse_occupied, write_site

    site: Path = click.get_current_context().obj.site
    refuse_occupied(site)
    sealer = Sealer(recipients)
    result = write_site(read(), site, sealer)
    emit(result, as_json, lambda _: show("\n".join(_lines(result, site))))
    if result.lost:
        sys.exit(1)


def _lines(result: "Imported", site: Path) -> list[str]:
    lines = []
    for note in result.notes:
        subject = f"{note.name}: " if note.name else ""
        lines.append(f"{Position(note.file, note.line)}: {note.kind}: {subject}{note.message}")
    parts = [counted(result.hosts, "host"), counted(result.labels, "label"), counted(result.variables, "variable")]
    forms = f"{counted(result.links, 'link')} and {counted(result.secrets, 'secret')}"
    lines.append(f"Wrote {counted(len(result.files), 'file')} to {site}: {', '.join(parts)}, with {forms}.")
    if not result.hosts:
        return [*lines, f"There are no hosts, so no value was compared with {result.tool}'s."]
    lines.append(f"Equal to {result.tool}'s: {result.equal:,} of {counted(result.equal + result.lost, 'value')}.")
    if result.unresolved:
        lines.append(f"{result.tool} itself could not give {result.unresolved:,} more.")
    return lines

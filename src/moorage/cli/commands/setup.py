"""What sets a shell, an editor or another tool up: `completion`, `schema` and `integration`."""

import click

from moorage.base.bundle import bundled
from moorage.cli.output import emit, json_option, show, show_json
from moorage.results.commands import CompletionScript, IntegrationPath


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@json_option
@click.pass_context
def completion_command(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script for a shell's tab completion."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    script = completer(context.find_root().command, {}, "moorage", "_MOORAGE_COMPLETE").source()
    emit(CompletionScript(script=script), as_json, lambda _: show(script))


@click.command("schema")
@json_option
def schema_command(as_json: bool) -> None:
    """Print a JSON Schema of site files, for an editor. `moorage check` finds much that it cannot."""
    from moorage.loader.editor import site_schema

    show_json(site_schema())


@click.command("integration")
@click.argument("name", type=click.Choice(["ansible", "puppet"]))
@json_option
def integration_command(name: str, as_json: bool) -> None:
    """Print where the Ansible collection or the Puppet module is."""
    emit(IntegrationPath(path=str(bundled("integrations") / name)), as_json, lambda found: show(found.path))

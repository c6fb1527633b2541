"""`check`, `render` and `commit`."""

import click

from moorage.base.errors import InputError
from moorage.cli.changes import show_commit
from moorage.cli.opening import site
from moorage.cli.options import hold_option, if_revision_option, reveal_option
from moorage.cli.output import counted, emit, json_option, say, show, show_json
from moorage.results.commands import CheckReport
from moorage.results.problems import shown_fault


@click.command("check")
@click.option("--no-secrets", is_flag=True, help="Fetch and decrypt no secret, so that no key is needed.")
@json_option
def check_command(no_secrets: bool, as_json: bool) -> None:
    """Report every fault in the site's files."""
    try:
        warnings = site().check(secrets=not no_secrets)
    except InputError as error:
        if as_json:
            show_json(CheckReport(faults=list(map(shown_fault, error.faults)), warnings=list(map(str, error.warnings))))
        raise
    for warning in warnings:
        say(f"Warning: {warning}")
    verdict = f"No faults, and {counted(len(warnings), 'warning')}." if warnings else "No faults."
    emit(CheckReport(faults=[], warnings=warnings), as_json, lambda _: show(verdict))


@click.command("render")
@click.option("--host", metavar="HOST", help="Only this host's views, and the site's.")
@reveal_option
@json_option
def render_command(host: str | None, reveal: bool, as_json: bool) -> None:
    """Print the views that the files give, storing nothing."""
    from moorage.base.yamlout import dump

    emit(site().render(host, reveal=reveal), as_json, lambda views: show(dump(views).removesuffix("\n")))


@click.command("commit")
@click.option("--message", "-m", default="", metavar="TEXT", help="What the history says of it.")
@hold_option
@if_revision_option
@reveal_option
@json_option
def commit_command(message: str, hold: bool, if_revision: int | None, reveal: bool, as_json: bool) -> None:
    """Store the files as a revision, touching no host."""
    emit(site().commit(message=message, hold=hold, if_revision=if_revision, reveal=reveal), as_json, show_commit)

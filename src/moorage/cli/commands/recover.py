"""`recover`."""

from collections.abc import Iterator

import click

from moorage.base.errors import listing
from moorage.cli.commands.runs import connection_options
from moorage.cli.opening import workspace
from moorage.cli.options import yes_option
from moorage.cli.output import Line, ask, counted, emit, json_option, say_lines, show, show_lines
from moorage.results.recovery import RecoveryReport
from moorage.site.options import RunOptions


@click.command("recover")
@yes_option
@connection_options
@json_option
def recover_command(yes: bool, parallel: int, patience: float, as_json: bool) -> int:
    """Rebuild a lost store from the files and the hosts. Nothing is restarted."""
    from moorage.site.recovering.recovery import recover

    asked = False

    def confirm(report: RecoveryReport) -> bool:
        nonlocal asked
        asked = True
        say_lines(_lines(report))
        return ask(f"Store this, and take {counted(len(report.hosts), 'host')} over?")

    def for_people(report: RecoveryReport) -> None:
        if not asked or report.missing:
            show_lines(_missing_lines(report) if asked else _lines(report))
        show(_summary(report))

    report = recover(workspace("recover"), RunOptions(parallel=parallel, patience=patience), None if yes else confirm)
    emit(report, as_json, for_people)
    return 3 if report.missing else 0


def _lines(report: RecoveryReport) -> Iterator[Line]:
    yield from ((f"Found: {what}", None) for what in report.found)
    yield from _missing_lines(report)
    yield from ((f"Warning: {warning}", "yellow") for warning in report.warnings)


def _missing_lines(report: RecoveryReport) -> Iterator[Line]:
    return ((f"Not found: {each.what}; {each.cure}", "red") for each in report.missing)


def _summary(report: RecoveryReport) -> str:
    hosts = f"took over {listing(report.hosts)}" if report.hosts else "took over no host"
    if report.steps:
        return f"Revision {report.revision}: {hosts}. Review `moorage plan`: it has {counted(report.steps, 'step')}."
    return f"Revision {report.revision}: {hosts}."

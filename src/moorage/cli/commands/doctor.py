"""`doctor`."""

import click

from moorage.base.errors import listing
from moorage.cli.opening import workspace
from moorage.cli.output import emit, json_option, show
from moorage.results.commands import DoctorsReport

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
@click.option(
    "--patience", type=click.FloatRange(1), default=15.0, metavar="SECONDS", help="How long to wait for a host."
)
@json_option
def doctor_command(patience: float, as_json: bool) -> int:
    """Check that all is fit for a run.

    That is the store, the key, the files, each host's SSH, sudo, Python and clock, and the site's clouds.
    It changes nothing. The status is 1 if a check fails.
    """
    from moorage.site.doctor import FAILED, examine

    report = DoctorsReport(checks=list(examine(workspace("doctor"), patience)))
    emit(report, as_json, _show)
    return 1 if any(each.state == FAILED for each in report.checks) else 0


def _show(report: DoctorsReport) -> None:
    """Print the checks, with one line for the same finding on many hosts."""
    subjects: dict[tuple[str, str, str], list[str]] = {}
    for found in report.checks:
        # The detail of a host that answers is its address, which would give each a line.
        detail = "" if (found.check, found.state) == ("ssh", "ok") else found.detail
        subjects.setdefault((found.check, found.state, detail), []).append(found.subject)
    for (check, state, detail), each in subjects.items():
        show(f"{state:<8}{check:<8}{': '.join(filter(None, (listing(each), detail)))}".rstrip(), _COLOURS[state])

"""`doctor`."""

from typing import TYPE_CHECKING

import click

from moorage.base.errors import listing
from moorage.cli.opening import workspace
from moorage.cli.output import emit, json_option, show

if TYPE_CHECKING:
    from moorage.site.doctor import Finding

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

    findings = list(examine(workspace("doctor"), patience))
    emit({"checks": [finding._asdict() for finding in findings]}, as_json, lambda _: _show(findings))
    return 1 if any(finding.state == FAILED for finding in findings) else 0


def _show(findings: "list[Finding]") -> None:
    """The same finding on many hosts takes one line."""
    subjects: dict[tuple[str, str, str], list[str]] = {}
    for check, subject, state, detail in findings:
        subjects.setdefault((check, state, "" if (check, state) == ("ssh", "ok") else detail), []).append(subject)
    for (check, state, detail), each in subjects.items():
        show(f"{state:<8}{check:<8}{': '.join(filter(None, (listing(each), detail)))}".rstrip(), _COLOURS[state])

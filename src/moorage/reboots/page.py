"""The console's page of the newest rolling reboot."""

from moorage.engine.pages import FilledPage, Row, hosts_cell
from moorage.results.pages import Cell, Control, KindPage, Panel, Tone
from moorage.results.reboots import HostReboot, RebootReport

_TONES: dict[str, Tone] = {
    "waiting": "plain",
    "skipped": "plain",
    "stopped": "plain",
    "paused": "warn",
    "unfinished": "warn",
    "failed": "bad",
    "done": "good",
}
"""Of a host's stage, or the reboot's state. Any other is under way."""
_HALTED = ("paused", "unfinished", "failed")
_PAUSE = Control(
    label="Pause",
    title="pause the reboot",
    about="The hosts that are down come back, and no other begins until the reboot is resumed.",
    action="reboot/pause",
)
_STOP = Control(
    label="Stop",
    title="stop the reboot",
    about="The hosts that are down come back, and no other is rebooted. It cannot be resumed.",
    action="reboot/stop",
)


def page_of(reboot: RebootReport, *, stoppable: bool) -> FilledPage:
    hosts = [host for host in reboot.hosts if host.stage != "skipped"]
    done = sum(host.stage == "done" for host in hosts)
    facts = {
        "State": _badge(reboot.state, reboot.reason),
        "Hosts": Cell(text=f"{done} of {len(hosts)} done", share=done / len(hosts) if hosts else 1, tone="good"),
        "Packages": Cell(text="Upgraded first" if reboot.upgrade else ""),
        "Begun by": Cell(text=reboot.author or "", time=reboot.began or ""),
        "Batches": Cell(text="; ".join(reboot.limits)),
    }
    if reboot.state in _HALTED and stoppable:
        facts["To go on"] = Cell(text="run `moorage reboot --resume`")
    columns = ["Host", "Batch", "Stage", "Detail", "Packages", "Began", "Ended"]
    page = KindPage(
        name="reboot",
        title="Reboot",
        attention=int(reboot.state in _HALTED),
        about="The newest rolling reboot. Hosts of one batch go down together.",
        facts=facts,
        panels=[Panel(name="hosts", title="Host by host", columns=columns, empty="No host was chosen")],
        controls=[*([_PAUSE] if reboot.state == "running" else []), *([_STOP] if stoppable else [])],
    )
    return FilledPage(page, {"hosts": list(map(_row, reboot.hosts))})


def _badge(state: str, reason: str = "") -> Cell:
    return Cell(text=state, tone=_TONES.get(state, "busy"), detail=reason)


def _row(host: HostReboot) -> Row:
    return [
        hosts_cell([host.host]),
        Cell(text=str(host.batch or "")),
        _badge(host.stage),
        Cell(text=host.detail),
        Cell(text=str(len(host.packages) or "")),
        *(Cell(time=moment) if moment else Cell() for moment in (host.began, host.ended)),
    ]

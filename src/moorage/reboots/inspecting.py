"""Asking hosts about their boots and their packages."""

from collections.abc import Callable, Collection, Mapping

import msgspec

from moorage.base.host import Host
from moorage.engine.reboot_terms import KeptPackages
from moorage.hosts.calls import Reply, Request, host_call
from moorage.hosts.fleet import Fleet
from moorage.hosts.remote.package_manager import FETCH_TIMEOUT, PREVIEW_TIMEOUT, TIMEOUT
from moorage.reboots.model import Boot
from moorage.reboots.planning import Inspection
from moorage.reboots.remote import boot as remote_boot
from moorage.reboots.remote import need as remote_need
from moorage.reboots.remote import patching as remote_patching

_LOOK = Request(host_call(remote_boot.look)(), "looking at its boot")
_NEED = Request(host_call(remote_need.why_needed)(), "asking whether it needs a reboot")
_LINES_OF_OUTPUT = 3


def inspect(fleet: Fleet, hosts: Mapping[str, Host], names: Collection[str], *, need: bool) -> dict[str, Inspection]:
    """With `need`, each is also asked whether it needs a reboot."""
    requests = [_LOOK, _NEED] if need else [_LOOK]
    found = {}
    for name, replies in fleet.run(dict.fromkeys(names, requests), hosts).items():
        look, *others = (fleet.lost.get(name, reply) if reply.state == "skipped" else reply for reply in replies)
        found[name] = Inspection(
            boot=msgspec.convert(look.value, Boot | None),
            error=next((error_of(reply) for reply in (look, *others) if reply.state != "done"), ""),
            need=next((reply.value for reply in others if reply.value), ""),
        )
    return found


def with_previews(
    fleet: Fleet,
    hosts: Mapping[str, Host],
    seen: Mapping[str, Inspection],
    kept: Mapping[str, KeptPackages],
    masked: Callable[[str, Reply], Reply],
) -> dict[str, Inspection]:
    """The inspections, with what an upgrade would install on the hosts in `kept`."""
    preview = host_call(remote_patching.preview, 4 * PREVIEW_TIMEOUT)
    requests = {
        name: [Request(preview(names=list(it.names), sources=list(it.sources)), "looking for newer packages")]
        for name, it in kept.items()
    }
    found = dict(seen)
    for name, (reply,) in fleet.run(requests, hosts).items():
        if reply.state == "done":
            found[name] = seen[name]._replace(installs=reply.value["installs"], kept=reply.value["kept"])
        else:
            found[name] = seen[name]._replace(error=error_of(masked(name, reply)))
    return found


def upgrade_request(kept: KeptPackages) -> Request:
    call = host_call(remote_patching.upgrade, FETCH_TIMEOUT + 2 * TIMEOUT)
    return Request(call(names=list(kept.names), sources=list(kept.sources)), "upgrading its packages", writes=True)


def reboot_request(boot: str, controller: str) -> Request:
    return Request(host_call(remote_boot.reboot)(boot=boot, controller=controller), "rebooting", writes=True)


def error_of(reply: Reply) -> str:
    """The error, with the last lines that the program printed."""
    lines = [line.strip() for line in reply.output.splitlines() if line.strip()][-_LINES_OF_OUTPUT:]
    error = reply.error or "it does not answer"
    return f"{error} ({' '.join(lines)})" if lines else error

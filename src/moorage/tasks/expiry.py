"""The console's page of certificates: those that tasks have issued, and those that they are given."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from moorage.base.moments import moment
from moorage.engine.pages import FilledPage, Row, hosts_cell
from moorage.results.pages import Cell, KindPage, Panel
from moorage.tasks.jobs import Jobs
from moorage.tasks.observing import Observed
from moorage.tasks.remote.certificates import CERTIFICATE
from moorage.tasks.rendering import Item, Rendered

_PEM = re.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_ISSUING = "certificate"
_SOON = 30 * 86400
"""How long before its end a certificate that nothing renews asks for a person."""


class _Certificate(NamedTuple):
    expires: float
    names: str
    task: str
    path: str
    renews: float | None = None
    """When an apply replaces it, if one does."""


def pages(jobs: Jobs, observed: Observed, now: float) -> list[FilledPage]:
    found: dict[_Certificate, set[str]] = {}
    for host, certificate in _certificates(jobs, observed):
        found.setdefault(certificate, set()).add(host)
    if not found:
        return []
    in_order = sorted(found, key=lambda it: (it.expires or now, it.task, it.names))
    states = {it: _state(it, now) for it in in_order}
    due = sum(state.tone in ("warn", "bad") for state in states.values())
    first = next((it.expires for it in in_order if it.expires), None)
    columns = ["For", "State", "Expires", "Renewal", "Task", "File", "Hosts"]
    page = KindPage(
        name="certificates",
        title="Certificates",
        attention=due,
        about="What tasks have issued, the authorities that sign for them, and certificates in the text of files.",
        facts={"Need attention": Cell(text=f"{due} of {len(found)}", tone="warn" if due else "good")}
        | ({"The first expires": Cell(time=moment(first))} if first else {}),
        panels=[Panel(name="all", title="By expiry", columns=columns, empty="There are no certificates")],
    )
    return [FilledPage(page, {"all": [_row(it, states[it], found[it]) for it in in_order]})]


def _certificates(jobs: Jobs, observed: Observed) -> Iterator[tuple[str, _Certificate]]:
    for component, hosts in jobs.members.items():
        for host in hosts:
            for rendered in jobs.on(component, host):
                for item in rendered.items:
                    yield from ((host, it) for it in _of_item(jobs, observed, component, host, rendered, item))


def _of_item(
    jobs: Jobs, observed: Observed, component: str, host: str, rendered: Rendered, item: Item
) -> Iterator[_Certificate]:
    task = f"{component}.{rendered.task.name}"
    if rendered.task.driver != _ISSUING:
        content = item.args.get("content")
        if isinstance(content, str) and (pem := _PEM.search(content)) and (given := _read(pem[0])):
            yield _Certificate(*given, task, item.label)
        return
    if (pem := _PEM.search(item.args["ca"])) and (authority := _read(pem[0])):
        yield _Certificate(authority[0], f"{authority[1]} (authority)", task, "")
    if item.args["part"] == CERTIFICATE:
        names = ", ".join(item.shown.get("subject_alt_name") or [item.shown.get("common_name", "")])
        mark = (observed.marks(host) or {}).get(jobs.key(component, rendered, item), {})
        issued = mark.get("issued", {})
        yield _Certificate(issued.get("expires_at", 0), names, task, item.label, issued.get("renew_at", 0))


@lru_cache(maxsize=1024)
def _read(pem: str) -> tuple[float, str] | None:
    """When a certificate expires, and whom it is for."""
    from cryptography import x509

    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
        return certificate.not_valid_after_utc.timestamp(), certificate.subject.rfc4514_string()
    except (ValueError, x509.InvalidVersion):
        return None


def _state(certificate: _Certificate, now: float) -> Cell:
    if not certificate.expires:
        return Cell(text="not issued, or not seen", tone="warn")
    if certificate.expires <= now:
        return Cell(text="expired", tone="bad")
    if certificate.renews is None and certificate.expires - now < _SOON:
        return Cell(text="expires soon", tone="warn")
    if certificate.renews is not None and certificate.renews <= now:
        return Cell(text="due for renewal", tone="warn")
    return Cell(text="valid", tone="good")


def _row(certificate: _Certificate, state: Cell, hosts: set[str]) -> Row:
    renewal = Cell(text="By hand" if certificate.renews is None else "By an apply")
    if certificate.renews:
        renewal.time = moment(certificate.renews)
    return [
        Cell(text=certificate.names),
        state,
        Cell(time=moment(certificate.expires)) if certificate.expires else Cell(),
        renewal,
        Cell(text=certificate.task),
        Cell(text=certificate.path),
        hosts_cell(hosts),
    ]

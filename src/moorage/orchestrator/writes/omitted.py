"""What a request leaves out of a stateless service stays as it is."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from moorage.base.errors import Fault, Position, listing
from moorage.base.values import MASK, Secret
from moorage.ceph.model import Spec
from moorage.ceph.reading.documents import own_keys
from moorage.ceph.services import ALL_SERVICES
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.specs import Json


def completed(draft: Draft, document: Json, source: str) -> Json:
    """The document, with whatever the service has now and it does not name."""
    if not (before := _declared(draft.specs, document)) or not isinstance(document.get("spec") or {}, Mapping):
        return document
    had = _settings(before.type, before.document)
    config = before.document.get("config") or (before.document.get("spec") or {}).get("config") or {}
    document = _unmasked(document, had | config)
    if before.type not in ALL_SERVICES:
        return document
    given = _settings(before.type, document)
    gone = ALL_SERVICES[before.type].outdated_keys(had, given)
    own = {key: value for key, value in had.items() if key not in (*given, *gone) and value is not None}
    common = {key: before.document[key] for key in ("placement", "config", "networks") if before.document.get(key)}
    # An export has `config` under `spec`.
    common |= {"config": inner} if (inner := (before.document.get("spec") or {}).get("config")) else {}
    common = {key: value for key, value in common.items() if key not in (*document, *(document.get("spec") or ()))}
    if not own and not common:
        return document
    message = f"{before.name} keeps its {listing([*own, *common])}, which the request leaves out"
    draft.warnings.append(Fault(Position(source), message, "to drop one, give it as null with `moorage orch apply -i`"))
    # A copy keeps the lines of the file.
    whole = copy(document)
    whole.update(common)
    if own:
        whole["spec"] = copy(document.get("spec") or {})
        whole["spec"].update(own)
    return whole


def _unmasked(document: Json, had: Mapping[str, Any]) -> Json:
    """What an export has masked stands for the secret that the service has."""
    whole = copy(document)
    whole.update({key: had[key] for key in had if type(had[key]) is Secret and document.get(key) == MASK})
    for key in (key for key in ("spec", "config") if isinstance(document.get(key), dict)):
        whole[key] = _unmasked(document[key], had)
    return whole


def _declared(specs: Mapping[str, Spec], document: Json) -> Spec | None:
    parts = (str(document[key]) for key in ("service_type", "service_id") if document.get(key))
    return specs.get(str(document.get("service_name") or ".".join(parts)))


def _settings(kind: str, document: Json) -> dict[str, Any]:
    """A service's own keys may stand in `spec`, or beside it."""
    both = {**document, **(document.get("spec") or {})}
    return {key: both[key] for key in own_keys(kind) if key in both}

"""Reading documents that Moorage wrote itself, to describe what it found running."""

from typing import Any

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.ceph.model import Spec
from moorage.ceph.reading.documents import read_document

_AT = Position("what `moorage recover` found")


def understood(document: dict[str, Any]) -> Spec | Host | None:
    """What a document declares, or None if a file could not say that."""
    faults = Faults()
    found = read_document(Fields(document, "a document", _AT, faults))
    return found[2] if found and not faults.errors else None

from pathlib import Path

import pytest

from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.kind import id_field
from moorage.cloud.shade import OpenStackCloud

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize("name", COLLECTIONS)
def test_the_reference_has_every_field_and_verb(name):
    text, kind = (DOCS / "cloud-api.md").read_text(), COLLECTIONS[name]._declared
    rows = " ".join(line for line in text.splitlines() if line.startswith(f"| `{name}` |"))
    fields = {
        *kind.record.__struct_fields__,
        *kind.inputs,
        *(ref for ref in kind.refs if id_field(ref) in kind.settable),
    }
    assert [field for field in fields - {"id", "name"} if f"`{field}`" not in rows] == []
    verbs = [verb for verb in dir(COLLECTIONS[name]) if not verb.startswith("_")]
    assert [verb for verb in verbs if f"`{verb}(" not in rows and f"\n| `{verb}(" not in text] == []


def test_every_shade_method_is_listed():
    text = (DOCS / "cloud-shade.md").read_text()
    assert [name for name in dir(OpenStackCloud) if not name.startswith("_") and f"`{name}`" not in text] == []

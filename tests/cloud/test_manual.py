import inspect
from pathlib import Path

import pytest

import moorage.cloud
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.resource_api import id_field

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize("name", COLLECTIONS)
def test_the_reference_has_every_field_and_verb(name):
    text, api = (DOCS / "reference/cloud-api.md").read_text(), COLLECTIONS[name]._declared
    rows = " ".join(line for line in text.splitlines() if line.startswith(f"| `{name}` |"))
    fields = {
        *api.record.__struct_fields__,
        *api.inputs,
        *(ref for ref in api.refs if id_field(ref) in api.settable),
    }
    assert [field for field in fields - {"id", "name"} if f"`{field}`" not in rows] == []
    verbs = [verb for verb in dir(COLLECTIONS[name]) if not verb.startswith("_")]
    assert [verb for verb in verbs if f"`{verb}(" not in rows and f"\n| `{verb}(" not in text] == []


def test_every_record_is_exported():
    exported = [getattr(moorage.cloud, name) for name in moorage.cloud.__all__]
    assert [name for name, each in COLLECTIONS.items() if each._declared.record not in exported] == []


def test_every_verb_that_returns_a_result_has_a_dry_run():
    verbs = [
        (name, *each) for name in COLLECTIONS for each in inspect.getmembers(COLLECTIONS[name], inspect.isfunction)
    ]
    signatures = {f"{name}.{verb}": inspect.signature(method) for name, verb, method in verbs if verb[0] != "_"}
    idempotent = {verb: each for verb, each in signatures.items() if "Result[" in str(each.return_annotation)}
    assert "servers.stop" in idempotent
    assert [verb for verb, each in idempotent.items() if "dry_run" not in each.parameters] == []

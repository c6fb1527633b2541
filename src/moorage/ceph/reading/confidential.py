"""The keys of a spec that hold secrets. Those are encrypted in the store, and masked wherever the spec is shown."""

from collections.abc import Collection
from typing import Any

from moorage.base.fields import Fields
from moorage.base.keys import Key, Section
from moorage.base.values import MASK, Secret
from moorage.ceph.conf import holds_secret
from moorage.views.linked_values import has_markup

Given = Secret | str
"""A secret, or text with a link to one."""


class Confidential(Key[Given | None]):
    """Text, or a list of its lines. No message quotes it."""

    def read(self, fields: Fields) -> Given | None:
        return read_confidential(fields, self.name)


def read_confidential(fields: Fields, key: str) -> Given | None:
    if key not in fields:
        return None
    value = _concealed(fields.data[key])
    if not isinstance(value, Secret | str):
        fields.wrong(key, "text", '"{{ app.secret }}"')
        return None
    if isinstance(value, Secret) and value.reveal() == MASK:
        message = f"'{key}' in {fields.what} is masked, as in an export"
        fields.fault(key, message, "give its value, or a link to a setting that has it")
        return None
    return value


def confidential_keys(section: type[Section]) -> list[str]:
    return [name for name, key in section.declared.items() if isinstance(key, Confidential)]


def concealed(document: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """A spec's document with a `Secret` for each of these keys and each secret option, at its top or under `spec`."""
    own = {key: _concealed(document[key]) for key in keys if document.get(key) is not None}
    if isinstance(config := document.get("config"), dict):
        own["config"] = concealed(config, list(filter(holds_secret, config)))
    if isinstance(inner := document.get("spec"), dict):
        own["spec"] = concealed(inner, keys)
    return document | own


def _concealed(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if isinstance(value, int | float):
        value = str(value)
    if not isinstance(value, str):
        return value
    return str(value) if has_markup(value) else Secret(str(value))

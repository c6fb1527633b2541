"""Keys such as 404, which are texts in a setting and may have been numbers in Ansible."""

import re
from typing import Any

from moorage.base.values import Secret, revealed
from moorage.views.language.scope import LinkError

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")


def with_keys_as_meant(key: str, value: Any, integer_keys: bool | None) -> Any:
    """A setting's value as a template reads it. To guess would make `errors[404] | default(…)` silently wrong."""
    if integer_keys is False or not _has_digits(revealed(value)):
        return value
    if integer_keys is None:
        cure = "give the setting 'integer_keys: true' if the template reads them as in [404], or false for ['404']"
        raise LinkError(f"{key} has keys that could be numbers or texts", cure)
    return Secret(_numbered(value.reveal())) if type(value) is Secret else _numbered(value)


def _has_digits(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_INTEGER.fullmatch(key) or _has_digits(item) for key, item in value.items())
    return isinstance(value, list) and any(map(_has_digits, value))


def _numbered(value: Any) -> Any:
    if isinstance(value, dict):
        return {int(key) if _INTEGER.fullmatch(key) else key: _numbered(item) for key, item in value.items()}
    return list(map(_numbered, value)) if isinstance(value, list) else value

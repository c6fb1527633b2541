"""Keys such as 404 or true, which are texts in a setting and may have been numbers or booleans in Ansible."""

import re
from typing import Any

from moorage.base.values import Secret, revealed
from moorage.views.language.scope import LinkError
from moorage.views.model import Setting

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
_FLOAT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")
_BOOLEANS = {"True": True, "true": True, "False": False, "false": False}


def with_keys_as_meant(key: str, value: Any, setting: Setting) -> Any:
    """A setting's value as a template reads it. To guess would make `errors[404] | default(…)` silently wrong."""
    has_integers = setting.integer_keys is not False and _has_digits(revealed(value))
    if has_integers and setting.integer_keys is None:
        cure = "give the setting 'integer_keys: true' if the template reads them as in [404], or false for ['404']"
        raise LinkError(f"{key} has keys that could be numbers or texts", cure)
    if not has_integers and not setting.typed_keys:
        return value
    return Secret(_retyped(value.reveal(), setting)) if type(value) is Secret else _retyped(value, setting)


def _has_digits(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_INTEGER.fullmatch(key) or _has_digits(item) for key, item in value.items())
    return isinstance(value, list) and any(map(_has_digits, value))


def _retyped(value: Any, setting: Setting) -> Any:
    if isinstance(value, dict):
        return {_typed(key, setting): _retyped(item, setting) for key, item in value.items()}
    return [_retyped(item, setting) for item in value] if isinstance(value, list) else value


def _typed(key: str, setting: Setting) -> Any:
    if setting.integer_keys and _INTEGER.fullmatch(key):
        return int(key)
    if "float" in setting.typed_keys and _FLOAT.fullmatch(key) and str(float(key)) == key:
        return float(key)
    return _BOOLEANS.get(key, key) if "boolean" in setting.typed_keys else key

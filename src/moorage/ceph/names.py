"""The names that are safe in Ceph's maps, in paths and in units."""

import re

from moorage.base.fields import Fields

NAME_CURE = "use up to 200 letters, digits, '_', '.' and '-', and do not start with '.' or '-'"
_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def read_name(fields: Fields, key: str) -> str:
    text = fields.text(key)
    if text and not is_name(text):
        fields.fault(key, f"'{key}' in {fields.what} cannot be {text!r}", NAME_CURE)
        return ""
    return text

"""The names that are safe in Ceph's maps, in paths and in units."""

import re

from moorage.base.fields import Fields

NAME_CURE = "use up to 200 letters, digits, '_', '.' and '-', and do not start with '.' or '-'"
_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
SERVICE_ID = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
"""A stateless service's has no dot, so that a daemon's name says which service and host it is of."""
SERVICE_ID_CURE = "use up to 64 letters, digits, '_' and '-', and start with a letter"


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def read_name(fields: Fields, key: str) -> str:
    text = fields.text(key)
    if text and not is_name(text):
        fields.fault(key, f"'{key}' in {fields.what} cannot be {text!r}", NAME_CURE)
        return ""
    return text

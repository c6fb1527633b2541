"""The names that are safe in Ceph's maps, in paths and in units."""

import re

from moorage.base.fields import Fields
from moorage.base.keys import (
    Text,
)

NAME_CURE = "use up to 200 letters, digits, '_', '.' and '-', and do not start with '.' or '-'"
_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
SERVICE_ID = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
"""The id of a stateless service has no dot, so that a daemon's name splits into its service and its host."""
SERVICE_ID_CURE = "use up to 64 letters, digits, '_' and '-', and start with a letter"


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


class Name(Text):
    """A key whose value is such a name."""

    def read(self, fields: Fields) -> str:
        text = fields.text(self.name)
        if text and not is_name(text):
            fields.fault(self.name, f"'{self.name}' in {fields.what} cannot be {text!r}", NAME_CURE)
            return self.default
        return text or self.default

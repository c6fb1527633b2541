"""The names that are safe in Ceph's maps, in paths and in units."""

import ipaddress
import re

from moorage.base.fields import Fields
from moorage.base.keys import (
    Names,
    Text,
)

NAME_CURE = "use up to 200 letters, digits, '_', '.' and '-', and do not start with '.' or '-'"
_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
SERVICE_ID = re.compile(r"(?=.{1,64}$)\w[\w-]*(\.[\w-]+)*", re.ASCII)
SERVICE_ID_CURE = "use up to 64 letters, digits, '_' and '-', in parts joined by dots"
FILESYSTEM_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
"""It has no dot, so that an MDS's name splits into its file system and its host."""
FILESYSTEM_NAME_CURE = "use up to 64 letters, digits, '_' and '-', and start with a letter"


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


class Networks(Names):
    """A key whose value is a network with its prefix length, or a list of them."""

    def read(self, fields: Fields) -> list[str]:
        networks = []
        for text in (part.strip() for item in fields.names(self.name) for part in item.split(",")):
            try:
                network = ipaddress.ip_network(text, strict=False) if "/" in text else None
            except ValueError:
                network = None
            if network is None:
                example = "2001:db8::/64" if ":" in text else "192.0.2.0/24"
                fields.wrong(
                    self.name, f"a network with its prefix length{', and no brackets' * ('[' in text)}", example
                )
            else:
                networks.append(str(network))
        return networks

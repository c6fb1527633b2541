"""What a revision keeps of a template in Ansible's dialect, besides its text."""

from typing import Any

from msgspec import Struct

from moorage.base.errors import Position

ANSIBLE = "ansible"
DIALECTS = ("moorage", ANSIBLE)


class Included(Struct, frozen=True):
    path: str
    """From the site's directory."""
    text: Any
    """A `Secret` of it, if it holds a private key or belongs to a secret template."""


class Source(Struct, frozen=True, omit_defaults=True):
    name: str = ""
    """As the task names the file. Empty for a `content`, which stands in the site's files."""
    included: dict[str, Included] = {}
    """By the names that templates give them."""
    variables: tuple[str, ...] = ()
    """All that it may read. With `vars` or `hostvars` among them, that is any."""
    refused: dict[str, Position] = {}
    """Those of Ansible's variables that it names, and that only a setting can give."""
    facts: tuple[str, ...] = ()
    """The private settings that have the facts gathered which it may read."""
    broken: bool = False
    """Whether reading it found a fault, so that rendering it would only find that again."""

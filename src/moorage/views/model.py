"""What a component declares about its view."""

from typing import Any, Literal

from msgspec import UNSET, Struct

from moorage.base.errors import Position
from moorage.base.values import holds_a_private_key

RESERVED = ("self", "host", "hosts", "site", "members", "item")
CLAIMS = "_claims"
"""The private setting that holds what a component claims on its host, and the cure for a clash."""
HOST = "host"
PLACEMENT = "placement"
SITE = ""
"""The host under which the view of a component without placement is kept."""
LISTENS = "_listens"
"""The private setting that holds the addresses and ports on which a component listens."""


class Placement(Struct, frozen=True, omit_defaults=True):
    """The hosts that pass every filter given, or `count` of them."""

    at: Position
    hosts: tuple[str, ...] | None = None
    label: str = ""
    pattern: str = ""
    count: int | None = None
    fewer: bool = False
    """Whether fewer than `count` hosts will do."""
    frozen_among: tuple[str, ...] | None = None
    """If it is given, the filters make only the first choice. After that no host joins, and those in this list stay."""


class Generate(Struct, frozen=True, omit_defaults=True):
    kind: str
    length: int = 32
    per_host: bool = False
    each: Any = None
    """A link that gives names. With it, the setting is a mapping that has a value for each name."""


class Check(Struct, frozen=True, omit_defaults=True):
    """How a condition on a component's view is reported. The condition is the link of a private setting."""

    words: list[str]
    """Its message and its cure, with links."""
    about: str = ""
    """The setting at whose value the fault is reported, or `placement`."""


class Source(Struct, frozen=True, omit_defaults=True):
    """A value from outside. `request` holds links."""

    request: dict[str, Any]
    folder: str
    json: bool = False
    timeout: float = 30.0


class Output(Struct, frozen=True, omit_defaults=True):
    """A value that applying produces."""

    producer: str
    task: str = ""
    json: bool = False
    refresh: bool = False


class TranslatorCode(Struct, frozen=True, omit_defaults=True):
    """A translator's class. That of a site comes with its files' text, so that it runs with no checkout."""

    module: str
    name: str
    version: str
    accepts: dict[str, tuple[str, ...]]
    files: dict[str, str] = {}
    digest: str = ""


class Setting(Struct, frozen=True, omit_defaults=True):
    """The declaration of one setting.

    A name that starts with `_` is private: no user can link to it, set it or see it.
    """

    at: Position
    schema: dict[str, Any] = {}
    secret: bool = False
    deep: bool = False
    default: Any = UNSET
    link: Any = UNSET
    generate: Generate | None = None
    source: Source | None = None
    output: Output | None = None
    translator: TranslatorCode | None = None
    not_secret: bool = False
    """Whether it says `secret: false`."""
    default_link: Any = UNSET
    optional: bool = False
    """Whether it may have no value, and then be missing from its view."""
    lists: Literal["", "append", "prepend"] = ""
    """Where a stronger list's items go. With neither word, it replaces the weaker list."""
    unique: bool = False
    """Whether joined lists lose their repeated items."""
    markup: Literal["", "literal", "refused"] = ""
    """What `{{ … }}` in a value is: meant as text, or refused since Ansible would compute it."""
    integer_keys: bool | None = None
    """Whether Ansible's dialect reads its keys in digits as numbers."""
    check: Check | None = None
    typed_keys: tuple[str, ...] = ()
    """Which of `boolean` and `float` that dialect reads its keys as, where they are written like one."""

    def hides(self, value: Any) -> bool:
        """Whether a value that it is given is kept as a secret."""
        return self.secret or (not self.not_secret and holds_a_private_key(value))

    @property
    def merges(self) -> bool:
        """Whether every value that applies counts, and not only the strongest."""
        return self.deep or bool(self.lists)

    @property
    def own_link(self) -> Any:
        return self.default_link if self.link is UNSET else self.link

    @property
    def declared_link(self) -> Any:
        """The link in its declaration: its own, its source's request, or the names to generate values for."""
        if self.source:
            return self.source.request
        if self.generate and self.generate.each is not None:
            return self.generate.each
        return self.own_link

    @property
    def computed(self) -> bool:
        return self.link is not UNSET or self.translator is not None


class Migration(Struct, frozen=True, omit_defaults=True):
    source: str
    rename: dict[str, str] = {}
    drop: tuple[str, ...] = ()


class Template(Struct, frozen=True, omit_defaults=True):
    at: Position
    version: str = "1"
    placement: Placement | None = None
    settings: dict[str, Setting] = {}
    migrations: tuple[Migration, ...] = ()
    renamed_from: str = ""
    registered: bool = False
    """Whether its owner registered it, so a setting without a value is pending."""
    internal: bool = False
    """Whether it exists for its placement alone, and is not shown."""
    secrets: tuple[str, ...] | None = None
    """The only secrets of others that its links may read, if its owner is bound so."""
    parts: tuple[str, ...] = ()
    """The components of the module whose parameters these settings are."""

    def public(self) -> list[str]:
        return [name for name in self.settings if is_public(name)]

    def optional(self) -> frozenset[str]:
        return frozenset(name for name, setting in self.settings.items() if setting.optional)


def is_public(setting: str) -> bool:
    return not setting.startswith("_")


def translator_setting(name: str) -> str:
    """The private setting that holds a translator's result."""
    return f"_translator:{name}"


def check_setting(number: int) -> str:
    """The private setting that holds the result of one of a component's checks."""
    return f"_check:{number}"


def privileged_setting(name: str) -> str:
    """A private setting that chooses a file of this machine, or where a password is sent."""
    return f"_privileged:{name}"


def is_privileged(setting: str) -> bool:
    return setting.startswith(privileged_setting(""))


def describe(key: str) -> str:
    """What a message calls a setting."""
    key = key.replace("._check:", "'s check ").replace("._field:", ".").replace("._privileged:", ".")
    key = key.replace(f".{LISTENS}", "'s 'listens'")
    return key.replace("._translator:", "'s translator ").replace("._filters", "'s filters")


def split_key(key: str) -> tuple[str, str]:
    component, _, setting = key.partition(".")
    return component, setting

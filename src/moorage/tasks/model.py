"""What a component declares about its tasks."""

from typing import Any

from msgspec import Struct

from moorage.base.errors import Position
from moorage.base.values import Secret
from moorage.tasks.dialect.model import Source
from moorage.tasks.remote.declaration import TaskDriver, Type
from moorage.tasks.remote.registry import driver_named

KIND = "tasks"


class Attachment(Struct, frozen=True, omit_defaults=True):
    """A file that is taken to the host as it is, or a directory or a link among such files."""

    sha256: str
    """Empty for a secret, which could be guessed from it."""
    content: Any
    """A `Ref` to its bytes, a list of those to its pieces, or a `Secret` of its bytes in base64."""
    executable: bool = False
    directory: bool = False
    link: str = ""
    withheld: int = 0
    """In a directory, the mode bits for reading and entering that the source denies to its group and to others."""
    origin: str = ""
    """For the top of a directory, its path from the site's directory."""

    @property
    def streamed(self) -> bool:
        return type(self.content) is list

    @property
    def secret(self) -> bool:
        return type(self.content) is Secret


class Task(Struct, frozen=True, omit_defaults=True):
    at: Position
    name: str
    driver: str
    args: dict[str, Any]
    """As written, with links. A file's content may be a `Secret` of that."""
    places: dict[str, Position]
    """Of `when`, `each` and each of the arguments."""
    folder: str
    """Where its relative paths start, from the site's directory."""
    when: str = ""
    each: Any = None
    once: bool = False
    watches: tuple[tuple[str, str, str], ...] = ()
    """Each is an action, and the component and task whose change asks for it."""
    input: str = ""
    attachments: dict[str, Attachment] = {}
    verbatim: tuple[str, ...] = ()
    """The arguments whose lines match those of their file, so that a fault in one can name its own line."""
    secret_in_arguments: bool = False
    dialect: str = ""
    source: Source | None = None
    """What goes with its content, if that is a template in the dialect."""
    barrier: bool = False
    """Whether it waits until the tasks before it are done on all the component's hosts."""

    @property
    def declaration(self) -> TaskDriver:
        return driver_named(self.driver)

    def in_dialect(self, key: str) -> bool:
        """Whether an argument is a template in the dialect, and no link."""
        return key == "content" and self.source is not None

    def keys_of_type(self, type: Type) -> list[str]:
        keys = self.declaration.keys
        return [name for name in self.args if name in keys and keys[name].shape.type is type]

    @property
    def guards(self) -> list[str]:
        """The keys that can say that it need not run."""
        return [name for name, key in self.declaration.keys.items() if key.guard and name in self.args]


class Work(Struct, frozen=True, omit_defaults=True):
    """One component's tasks, and when they run."""

    at: Position
    tasks: tuple[Task, ...] = ()
    after: dict[str, Position] = {}
    serial: int = 0
    serial_percent: bool = False
    keep: bool = False
    start_together: bool = False
    """Whether the hosts on which a service is down go first, all at once, whatever `serial` says."""

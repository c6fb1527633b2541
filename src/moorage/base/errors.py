"""Errors, and the faults in a user's input that they carry."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_FAULTS = 1000


class Position(NamedTuple):
    """Where something was written. Line 0 stands for the whole file, or for a source that has no lines."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Fault(NamedTuple):
    """One thing that is wrong with the input: its place, what it is, and what to do about it.

    Programs unpack these three fields. A fault that other code must tell apart has a subclass as its code.
    """

    at: Position | None
    message: str
    cure: str = ""

    def __str__(self) -> str:
        place = f"{self.at}: " if self.at else ""
        return f"{place}{self.message}" + (f"; {self.cure}" if self.cure else "")


class SettingFault(Fault):
    """A fault in the value of one setting."""

    setting: str

    @classmethod
    def of(cls, setting: str, fault: Fault) -> "SettingFault":
        found = cls(*fault)
        found.setting = setting
        return found


class MissingSshConfig(Fault):
    """The SSH configuration that a host names is not there."""


class MoorageError(Exception):
    """The base of every error that Moorage raises."""

    exit_status = 1


class InputError(MoorageError):
    """The input was refused, and nothing changed."""

    exit_status = 2
    warnings: tuple[Fault, ...] = ()
    """Found along with the faults, and often their cause, as when a misspelt label leaves a component on no host."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Absent(InputError):
    """What was named does not exist."""


class Stale(InputError):
    """What the input was based on has changed since."""


class Unauthorized(InputError):
    """A server was given no valid token."""


class Forbidden(InputError):
    """The token's role does not allow it."""


def refusal(message: str, cure: str = "", at: Position | None = None) -> InputError:
    """An error for a single fault."""
    return InputError(Fault(at, message, cure))


class Faults:
    """Collects faults and warnings, so that one run reports them all."""

    def __init__(self) -> None:
        self._errors: dict[Fault, list[str]] = {}
        self._warnings: dict[Fault, None] = {}
        self.reported = 0
        """How many have been recorded, each repeat of one included."""
        self.unread = False
        """A file could not be read, so whatever refers to its content would be blamed wrongly."""

    def __len__(self) -> int:
        return len(self._errors)

    def add(self, at: Position | None, message: str, cure: str = "", *, host: str = "", setting: str = "") -> None:
        fault = Fault(at, message, cure)
        self.record(SettingFault.of(setting, fault) if setting else fault, host)

    def record(self, fault: Fault, host: str = "") -> None:
        """The same fault on many hosts is reported once, naming them."""
        self.reported += 1
        hosts = self._errors.setdefault(fault, [])
        if host:
            hosts.append(host)
        if len(self._errors) > MAX_FAULTS:
            last = Fault(None, f"there are more than {MAX_FAULTS:,} faults, and no more are looked for", "mend these")
            raise InputError(*[fault for fault in self.errors if fault != last][:MAX_FAULTS], last)

    def extend(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            self.record(fault)

    def warn(self, at: Position | None, message: str, cure: str = "", code: type[Fault] = Fault) -> None:
        self._warnings[code(at, message, cure)] = None

    @property
    def errors(self) -> list[Fault]:
        return _in_file_order(_on(hosts, fault) if hosts else fault for fault, hosts in self._errors.items())

    @property
    def warnings(self) -> list[Fault]:
        return _in_file_order(self._warnings)

    def raise_if_any(self) -> None:
        if self._errors:
            raise InputError(*self.errors)


def _on(hosts: list[str], fault: Fault) -> Fault:
    named = Fault(fault.at, f"{fault.message} (on {listing(sorted(set(hosts)), 3)})", fault.cure)
    return SettingFault.of(fault.setting, named) if isinstance(fault, SettingFault) else named


def _in_file_order(faults: Iterable[Fault]) -> list[Fault]:
    return sorted(faults, key=lambda fault: fault.at or Position(""))


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most} more"


def nearest(word: str, known: Iterable[str]) -> str:
    """The known name that a word is likely a misspelling of, if there is one."""
    import difflib

    names = sorted(known)
    alike = [name for name in names if name.lower() == word.lower()]
    return next(iter(alike or difflib.get_close_matches(word, names[:2000], n=1)), "")


def suggest(word: str, known: Iterable[str], *, otherwise: str = "") -> str:
    """The cure for an unknown name: the near one, or else what there is to choose from."""
    names = sorted(known)
    if near := nearest(word, names):
        return f"did you mean '{near}'?"
    return otherwise or (f"choose from {listing(names, 12)}" if names else "declare it first")

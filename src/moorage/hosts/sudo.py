"""Giving sudo its password. That is sent only when sudo asks, so it can never reach another program's input."""

import os
from pathlib import Path

from moorage.base.errors import InputError
from moorage.base.host import SudoPassword
from moorage.base.text import read_text

PROMPT = "moorage-sudo-password:"
STARTED = "moorage-sudo-started"
"""What Python says before it reads anything. With a rule that needs no password, no prompt comes before this."""


class NoPassword(Exception):
    """The password is missing or wrong. The message says which, and the cure."""


def _read(source: SudoPassword, base: Path) -> str:
    try:
        text = os.environ.get(source.env, "") if source.env else read_text(base / source.file, source.file)
    except InputError as error:
        raise NoPassword(f"sudo asks for a password: {error}") from None
    password = text.removesuffix("\n")
    if not password or "\n" in password or "\r" in password:
        raise NoPassword(f"sudo asks for a password, and {_name(source)} does not hold one line; put it there")
    return password


def _name(source: SudoPassword) -> str:
    return f"the variable {source.env}" if source.env else f"the file {source.file}"


class Dialogue:
    """One login's exchange with sudo. A wrong password is tried once, so as not to lock the account."""

    def __init__(self, source: SudoPassword, base: Path) -> None:
        self._source = source
        self._base = base
        self.restart()

    def restart(self) -> None:
        self.is_over = False
        self._answered = False
        self._heard = b""

    def answer(self, said: bytes) -> bytes:
        """What to send, now that more has come on the standard error."""
        self._heard = (self._heard + said)[-8192:]
        self.is_over = STARTED.encode() in self._heard
        if self.is_over or PROMPT.encode() not in self._heard:
            return b""
        if self._answered:
            raise NoPassword(f"sudo refused the password in {_name(self._source)}; correct it")
        self._answered = True
        self._heard = b""
        return os.fsencode(_read(self._source, self._base)) + b"\n"

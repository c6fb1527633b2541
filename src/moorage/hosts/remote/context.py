"""What a host remembers of a site: whose it is, and who may act."""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Callable, Iterator

from moorage.hosts.remote.files import discard, read_file, replace_file
from moorage.hosts.remote.marks import Marks
from moorage.hosts.remote.processes import is_at_work
from moorage.hosts.remote.programs import registering
from moorage.hosts.remote.system import Failure, polling

SPARE = "spare"
"""The file in which a few hosts keep a spare copy of the store."""
_SUPERSEDED = "superseded"


class OfAnotherStore(Failure):
    trouble = "claimed"


class Superseded(Failure):
    trouble = "superseded"


class Context:
    """Every remote function gets this first. `folder` is private to the site and the host's name."""

    fetch: Callable[[str], bytes]
    """Asks the controller for what the call in hand offers as its `supply`."""

    def __init__(self, site: str, host: str) -> None:
        self.site, self.host = site, host
        self.folder = os.path.join(_state_folder(), safe_name(site), safe_name(host))
        self.marks = Marks(os.path.join(self.folder, "marks"))
        self.claim: dict[str, Any] = {}
        self.contended = False
        """Whether another run was at work while this one looked."""
        self.last_fence = 0
        """Of the last run that claimed the host for this store, as found by a call that only looks."""

    @contextmanager
    def turn(self, writes: bool, timeout: float) -> Iterator[None]:
        """Each call of a run that applies has the host to itself, and is refused once a later run has been here."""
        for _ in polling(timeout):
            with ExitStack() as held:
                if self._enter(writes, held):
                    self.marks.refresh()
                    yield
                    return
        raise Failure(f"a step of an earlier run has kept the host busy for {timeout:g} s; wait for it to end")

    def _enter(self, writes: bool, held: ExitStack) -> bool:
        """False while the host is busy. The run that has it may be about to remove the folder."""
        try:
            if not os.path.isdir(self.folder):
                if not writes:
                    return True
                os.makedirs(self.folder, 0o700, exist_ok=True)
            lock, register = os.open(self.folder, os.O_RDONLY), os.path.join(self.folder, "running")
            held.callback(os.close, lock)
            free = _locked(lock) and not is_at_work(register, enforce=bool(self.claim["fence"]))
            free = os.path.samestat(os.fstat(lock), os.stat(self.folder)) and free
        except FileNotFoundError:
            return False
        if not self.claim["fence"]:
            self.contended = self.contended or not free
            fcntl.flock(lock, fcntl.LOCK_UN)
        elif not free:
            return False
        self._check_claim()
        if writes:
            held.enter_context(registering(register))
        return True

    def claimant(self) -> tuple[str | None, int]:
        """The store and the fence of the last run that claimed the host."""
        store, fence = json.loads(read_file(os.path.join(self.folder, "claim")) or "[null, 0]")
        return store, fence

    def superseded(self) -> list[str]:
        """The stores from which `recover` has taken the host."""
        return list(json.loads(read_file(os.path.join(self.folder, _SUPERSEDED)) or "[]"))

    def _check_claim(self) -> None:
        store, fence = self.claimant()
        if store != self.claim["store"]:
            self._check_store(store)
        elif not self.claim["fence"]:
            self.last_fence = fence
        elif fence > self.claim["fence"]:
            raise Failure("a later run has taken this host over; let that one finish")
        if self.claim["fence"] and (store, fence) != (self.claim["store"], self.claim["fence"]):
            self._write("claim", [self.claim["store"], self.claim["fence"]])

    def _check_store(self, other: str | None) -> None:
        """Refuse this call's store, which is not the one that has claimed the host, unless it may take over."""
        superseded = self.superseded()
        if self.claim.get("recovering"):
            if self.claim["fence"] and other:
                self._write(_SUPERSEDED, sorted({*superseded, other} - {self.claim["store"]}))
        elif self.claim["store"] in superseded:
            cure = "use that one, or go back to this one with `moorage recover`"
            raise Superseded(f"this store was given up for lost, and the site was recovered into another; {cure}")
        elif other and not self.claim["accept"]:
            cure = "use that store, or if it is lost run `moorage recover`; if this is another site, rename it"
            raise OfAnotherStore(f"a site named '{self.site}' was applied to it from another store; {cure}")

    def _write(self, name: str, content: object) -> None:
        replace_file(os.path.join(self.folder, name), json.dumps(content).encode(), 0o600)


def release(context: Context) -> bool:
    """Give up the claim, and forget the site unless something of it was left here."""
    import shutil

    if context.marks.entries:
        discard(os.path.join(context.folder, SPARE))
        discard(os.path.join(context.folder, "claim"))
        return False
    shutil.rmtree(context.folder)
    with suppress(OSError):
        os.rmdir(os.path.dirname(context.folder))
    return True


def safe_name(name: str) -> str:
    """A name as one part of a path or of a unit's name. Two names never give the same."""
    text = name.encode(errors="replace").decode("latin-1")
    return "".join(c if c.isascii() and (c.isalnum() or c in "-_") else f":{ord(c):02x}" for c in text)


def _state_folder() -> str:
    if os.environ.get("MOORAGE_STATE_DIR"):
        return os.path.abspath(os.environ["MOORAGE_STATE_DIR"])
    if os.geteuid() == 0:
        return "/var/lib/moorage"
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "moorage")


def _locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

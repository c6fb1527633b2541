"""One helper process on one host, and the pipes to it. Every wait has a deadline."""

import json
import os
import random
import select
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from moorage.base.errors import MoorageError
from moorage.base.host import Host
from moorage.hosts.calls import REFUSALS, Call, Claim, Reply, Request, Trouble
from moorage.hosts.outgoing import PIPE_BYTES, Outgoing, json_line
from moorage.hosts.shipping import is_remote, source_of, with_imports
from moorage.hosts.ssh import explained, ssh_to, trouble_in, unattended, was_dropped
from moorage.hosts.sudo import PROMPT, STARTED, Dialogue, NoPassword

_GREETING = "moorage helper ready"
_GRACE = 15
_MAX_ANSWER = 256 << 20
_MAX_NOISE = 1 << 20
_PAUSES_AFTER_DROPS = (0.25, 0.5, 1.0, 2.0, 4.0)


class Lost(Exception):
    """The host cannot be reached, or has stopped answering."""

    def __init__(self, message: str, trouble: Trouble = Trouble.SSH) -> None:
        super().__init__(message)
        self.reply = Reply("lost", error=message, trouble=trouble)


def command_for(host: Host, base: Path, patience: float, keys: Sequence[str] = ()) -> list[str]:
    """What starts the helper. Host keys are checked as `keys` say, or else as the user's SSH configuration does."""
    size = len(_bootstrap())
    python = sys.executable if host.local and host.python == "python3" else host.python
    words = [python, "-ISXutf8", "-c", f"import sys; exec(sys.stdin.buffer.read({size}))"]
    if needs_password(host):
        words[-1] = f"import os; os.write(2, b'{STARTED}\\n'); {words[-1]}"
        words = ["sudo", "-S", "-p", PROMPT, "--", *words]
    elif _needs_sudo(host):
        words = ["sudo", "-n", "--", *words]
    if host.local:
        return words
    return [*ssh_to(host, base, [*unattended(patience), *keys]), shlex.join(words)]


def _needs_sudo(host: Host) -> bool:
    return host.sudo and not (host.local and os.geteuid() == 0)


def needs_password(host: Host) -> bool:
    return _needs_sudo(host) and host.sudo_password is not None


def _bootstrap() -> bytes:
    return f"{source_of('moorage.hosts.remote.helper')}\nserve(sys.stdin.buffer, {_GREETING!r})\n".encode()


class Connection:
    def __init__(self, words: list[str], names: tuple[str, str], patience: float, stopping: threading.Event) -> None:
        self.contended = False
        self.sudo: Dialogue | None = None
        """Set this before the first batch, if the command was made for a host that `needs_password`."""
        self._names, self._patience, self._stopping = names, patience, stopping
        self._open(words)

    def _open(self, words: list[str]) -> None:
        if self.sudo:
            self.sudo.restart()
        self._words = words
        self._loaded: set[str] = set()
        self._outdated = False
        self._outgoing = Outgoing()
        self._outgoing.add([_bootstrap()])
        self._incoming, self._errors = bytearray(), b""
        self._greeted, self._noise = False, b""
        pipe = subprocess.PIPE
        try:
            # In a session of its own, Ctrl-C does not reach a step that is half done.
            self._process = subprocess.Popen(words, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except OSError as error:
            trouble = {"ssh": Trouble.SSH, "sudo": Trouble.SUDO}.get(words[0], Trouble.PYTHON)
            raise Lost(f"cannot run {words[0]}: {error.strerror}; install it on this machine", trouble) from None
        self._pipes = [pipe for pipe in (self._process.stdin, self._process.stdout, self._process.stderr) if pipe]
        self._in, self._out, self._err = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._in, False)

    def send(self, requests: list[Request], claim: Claim) -> Iterator[Reply]:
        """One round trip for the whole batch. Replies come as the calls end."""
        # It may have ended while it was idle, as when the host rebooted or a firewall forgot it.
        if self._outdated or (self._greeted and self._process.poll() is not None):
            self._reopen()
        wanted = ["moorage.hosts.remote.context", *(request.call.function.partition(":")[0] for request in requests)]
        sources = self._unsent([*wanted, *(name for request in requests for name in request.call.modules)])
        calls = [
            msgspec.structs.asdict(r.call) | {"supply": None, "lane": r.lane, "writes": r.writes} for r in requests
        ]
        batch = {"names": self._names, "claim": claim, "modules": sources, "calls": calls}
        self._outgoing.add(json_line(batch))
        self._await_greeting(batch)
        for request in requests:
            # A call may first have to wait as long again for the host's lock.
            yield self._reply(self._answer(request, time.monotonic() + 2 * request.call.timeout + _GRACE))

    def _unsent(self, modules: list[str]) -> list[tuple[str, str]]:
        """The sources of these modules and of all that they import, as far as the helper lacks them."""
        needed = dict.fromkeys(name for module in modules for name in with_imports(module))
        unsent = [name for name in needed if name not in self._loaded]
        self._loaded.update(unsent)
        return [(name, source_of(name)) for name in unsent]

    def close(self) -> None:
        """The helper sees its pipes close, finishes the call in hand, and ends."""
        for pipe in self._pipes:
            pipe.close()

    def reap(self, timeout: float) -> None:
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            if self._words[0] == "ssh":
                self._process.kill()
                self._process.wait()

    def _await_greeting(self, batch: dict[str, Any]) -> None:
        deadline, pauses = time.monotonic() + self._patience, list(_PAUSES_AFTER_DROPS)
        loaded = self._loaded
        # Whatever a login shell prints comes first.
        while not self._greeted:
            try:
                self._noise = self._line("connecting", deadline).strip() or self._noise
            except Lost:
                pause = pauses.pop(0) * random.uniform(0.5, 1.5) if pauses and was_dropped(self._errors) else 0
                if not pause or time.monotonic() + 2 * pause > deadline or self._stopping.wait(pause):
                    raise
                self._reopen()
                self._outgoing.add(json_line(batch))
                self._loaded = loaded
            self._greeted = self._noise == _GREETING.encode()

    def _reopen(self) -> None:
        self.close()
        self.reap(0.5)
        self._open(self._words)

    def _answer(self, request: Request, deadline: float) -> dict[str, Any]:
        while not (line := self._line(request.doing, deadline)).strip() or self._supply(line, request.call):
            pass
        with suppress(ValueError, RecursionError):
            match answer := json.loads(line):
                case {"error": str(), **rest} if isinstance(rest.get("output", ""), str):
                    return dict(answer)
                case {"value": _} | {"skipped": _} if "error" not in answer:
                    return dict(answer)
        raise Lost(f"something on the host wrote into the connection while {request.doing}; check its login scripts")

    def _supply(self, line: bytes, call: Call) -> bool:
        """If the line asks for a module that the helper lacks, or for data that the call offers, send that."""
        if call.supply and line.startswith(b"fetch ") and not self._outgoing:
            try:
                data = call.supply(line.removeprefix(b"fetch ").decode())
            except (LookupError, ValueError, msgspec.DecodeError):
                return False
            except MoorageError as error:
                self._outgoing.add(json_line(str(error)))
            else:
                self._outgoing.add([b"%d\n" % len(data)])
                self._outgoing.add([data])
            return True
        module = line.removeprefix(b"import ").decode(errors="replace") if line.startswith(b"import ") else ""
        if not is_remote(module) or module in self._loaded:
            return False
        self._outgoing.add(json_line(self._unsent([module])))
        return True

    def _reply(self, answer: dict[str, Any]) -> Reply:
        self.contended = bool(answer.get("contended"))
        self._outdated |= bool(answer.get("outdated"))
        if "error" in answer:
            trouble = next((it for it in REFUSALS if it.value == answer.get("trouble")), Trouble.SSH)
            return Reply("failed", None, answer["error"], answer.get("output", ""), trouble)
        if "skipped" in answer:
            return Reply("skipped")
        return Reply("done", answer["value"], last_fence=int(answer.get("last_fence", 0)))

    def _line(self, doing: str, deadline: float) -> bytes:
        heard, searched = time.monotonic(), 0
        while (end := self._incoming.find(b"\n", searched)) < 0:
            searched, now = len(self._incoming), time.monotonic()
            if self._stopping.is_set() and self._greeted:
                raise Lost(f"interrupted while {doing}", Trouble.INTERRUPTED)
            if self._stopping.is_set():
                raise Lost("interrupted before it began")
            if now > heard + self._patience or (not self._greeted and (now > deadline or searched > _MAX_NOISE)):
                raise self._lost(f"timed out: no answer for {self._patience:g} s while {doing}")
            if searched > _MAX_ANSWER:
                raise Lost(f"it sent more than {_MAX_ANSWER >> 20} MiB in one answer while {doing}; check the host")
            if now > deadline:
                raise Lost(f"timed out: it is still {doing}, long after that should have ended")
            if self._exchange(doing):
                heard = time.monotonic()
        line = bytes(self._incoming[:end])
        del self._incoming[: end + 1]
        return line

    def _exchange(self, doing: str) -> bool:
        """Move what bytes can be moved, and say whether the host showed any life."""
        poll = select.poll()
        for descriptor in (self._out, self._err):
            if descriptor >= 0:
                poll.register(descriptor, select.POLLIN)
        if self._outgoing and (not self.sudo or self.sudo.is_over):
            poll.register(self._in, select.POLLOUT)
        ready = dict(poll.poll(200))
        if self._err in ready:
            self._read_errors()
        if self._in in ready:
            self._outgoing.write_to(self._in)
        if self._out in ready:
            if not (chunk := os.read(self._out, PIPE_BYTES)):
                while self._err >= 0 and _readable(self._err) and len(self._errors) < 8192:
                    self._read_errors()
                what = f"the connection was lost while {doing}" if self._greeted else "cannot connect"
                raise self._lost(what)
            self._incoming += chunk
        return self._in in ready or self._out in ready

    def _read_errors(self) -> None:
        chunk = os.read(self._err, 1 << 16)
        self._errors = (self._errors + chunk)[-8192:]
        if not chunk:
            self._err = -1
        elif self.sudo and not self.sudo.is_over:
            try:
                with suppress(BrokenPipeError):
                    os.write(self._in, self.sudo.answer(chunk))
            except NoPassword as error:
                raise Lost(str(error), Trouble.SUDO) from None

    def _lost(self, what: str) -> Lost:
        """What a login printed can be a cause only if the helper never started."""
        errors = self._errors.rpartition(_GREETING.encode())[2].replace(PROMPT.encode(), b"").strip()
        printed = b"" if self._greeted else self._incoming[-8192:].strip() or self._noise
        text = (errors or printed).decode(errors="replace").strip()
        return Lost(what + explained(text), trouble_in(text))


def _readable(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(500))

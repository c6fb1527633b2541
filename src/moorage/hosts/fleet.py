"""Many hosts at once, with a bounded number of threads and connections."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path

from moorage.base.host import Host
from moorage.hosts.calls import REFUSALS, Call, Claim, Here, Reply, Request
from moorage.hosts.connection import Connection, Lost, command_for, needs_password
from moorage.hosts.here import perform
from moorage.hosts.keys import MachineKeys
from moorage.hosts.sudo import Dialogue

PARALLEL = 32
PATIENCE = 30.0
_MOST_IDLE = 160
_SSH_PROBE = 10.0

Listener = Callable[[str, int, Reply | None], None]
"""Told of a host's n-th request when it begins, with no reply, and when it ends. Calls come one at a time."""
Gate = Callable[[], bool]
"""Says whether another request may begin."""


def _parts(batch: list[Request]) -> list[list[int]]:
    """The places in a batch of the requests that run in order, and then of each that runs by itself."""
    in_order = [at for at, request in enumerate(batch) if not request.call.independent]
    apart = [[at] for at, request in enumerate(batch) if request.call.independent]
    return [in_order, *apart] if in_order else apart


def _within(part: list[int], listener: Listener) -> Listener:
    return lambda name, index, reply: listener(name, part[index], reply)


class Fleet:
    """`patience` is how long a silent host is waited for. A host that was lost is not tried again.

    `seed` gives the secret from which the key for machines is made.
    """

    def __init__(
        self,
        site: str,
        base: Path,
        *,
        parallel: int = PARALLEL,
        patience: float = PATIENCE,
        seed: Callable[[], str] = str,
    ) -> None:
        self.claim = Claim()
        self.lost: dict[str, Reply] = {}
        self.refusals: dict[str, Reply] = {}
        """By host, its refusal of the store."""
        self.contended: set[str] = set()
        self.last_fences: dict[str, int] = {}
        self._site, self._base, self._parallel, self._patience = site, base, parallel, patience
        self._idle: dict[str, Connection] = {}
        self._unfinished: set[str] = set()
        """The hosts that are about to get another request, and so keep their connection however many are idle."""
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._met: dict[str, Host] = {}
        self._here = Here(base, self._ssh_probe, {}, ExitStack())
        self._keys = self._here.cleanup.enter_context(MachineKeys(seed))

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._idle.values():
            connection.close()
        deadline = time.monotonic() + 2
        while self._idle:
            self._idle.popitem()[1].reap(max(deadline - time.monotonic(), 0))
        self._here.cleanup.close()

    def run(
        self,
        batches: Mapping[str, list[Request]],
        hosts: Mapping[str, Host],
        listener: Listener = lambda *_: None,
        gate: Gate | None = None,
    ) -> dict[str, list[Reply]]:
        """A reply for every request, whatever happens to its host. Those that the gate keeps back are skipped."""
        run = partial(self._run_singly, gate) if gate else self._run
        with ThreadPoolExecutor(self._parallel) as pool:
            try:
                work = [
                    (name, part, pool.submit(run, name, hosts, [batch[at] for at in part], _within(part, listener)))
                    for name, batch in batches.items()
                    for part in _parts(batch)
                ]
                replies = {name: [Reply("skipped")] * len(batch) for name, batch in batches.items()}
                for name, part, future in work:
                    for at, reply in zip(part, future.result(), strict=True):
                        replies[name][at] = reply
                return replies
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise

    def reconnect(self, names: Iterable[str]) -> None:
        """Log in anew for these hosts' next requests, even if they were lost, as after a reboot."""
        for name in list(names):
            self.lost.pop(name, None)
            if connection := self._idle.pop(name, None):
                connection.close()
                connection.reap(0.5)

    def _run_singly(
        self, gate: Gate, name: str, hosts: Mapping[str, Host], requests: list[Request], listener: Listener
    ) -> list[Reply]:
        """A helper cannot be called back from a batch that it has been sent."""
        replies: list[Reply] = []
        broken: set[str] = set()

        def listen(host: str, _: int, reply: Reply | None) -> None:
            listener(host, len(replies), reply)

        self._unfinished.add(name)
        for request in requests:
            if request is requests[-1]:
                self._unfinished.discard(name)
            if request.lane in broken:
                reply = Reply("skipped")
                with self._lock:
                    listen(name, 0, reply)
            elif self._stopping.is_set() or not gate():
                break
            else:
                (reply,) = self._run(name, hosts, [request], listen)
            if reply.state == "failed" and request.lane:
                broken.add(request.lane)
            replies.append(reply)
        self._unfinished.discard(name)
        return replies + [Reply("skipped")] * (len(requests) - len(replies))

    def _run(self, name: str, hosts: Mapping[str, Host], requests: list[Request], listener: Listener) -> list[Reply]:
        replies: list[Reply] = []

        def tell(reply: Reply | None) -> None:
            if len(replies) < len(requests):
                with self._lock:
                    listener(name, len(replies), reply)
            replies.extend([reply] if reply else [])

        for here, group in groupby(requests, lambda request: request.call.here):
            some, before = list(group), len(replies)
            if here:
                perform(some, self._here, tell, self._stopping)
            elif not self._is_lost(name, hosts[name]):
                try:
                    tell(None)
                    self._converse(name, hosts[name], some, tell)
                except Lost as lost:
                    self.lost[name] = lost.reply
                    tell(lost.reply)
            replies += [Reply("skipped")] * (before + len(some) - len(replies))
        return replies

    def _is_lost(self, name: str, host: Host) -> bool:
        """A machine that has been made anew is another host under the same name."""
        with self._lock:
            before, self._met[name] = self._met.get(name, host), host
            if (before.address, before.ssh) != (host.address, host.ssh):
                self.lost.pop(name, None)
                if connection := self._idle.pop(name, None):
                    connection.close()
                    connection.reap(0.5)
        return name in self.lost

    def _connect(self, name: str, host: Host, patience: float) -> Connection:
        if not host.address:
            raise Lost("it has no server yet; run `moorage apply`")
        words = command_for(host, self._base, patience, self._keys.options(host))
        connection = Connection(words, (self._site, name), patience, self._stopping)
        if host.sudo_password and needs_password(host):
            connection.sudo = Dialogue(host.sudo_password, self._base)
        return connection

    def _ssh_probe(self, name: str, host: Host, call: Call) -> Reply:
        try:
            with ExitStack() as stack:
                connection = self._connect(name, host, min(self._patience, _SSH_PROBE))
                stack.callback(connection.reap, 0.5)
                stack.callback(connection.close)
                return next(connection.send([Request(call, "starting")], self.claim))
        except Lost as lost:
            return lost.reply

    def _converse(self, name: str, host: Host, requests: list[Request], tell: Callable[[Reply | None], None]) -> None:
        with self._lock:
            connection = self._idle.pop(name, None)
        connection = connection or self._connect(name, host, self._patience)
        kept = False
        try:
            for left, reply in zip(range(len(requests))[::-1], connection.send(requests, self.claim), strict=True):
                if reply.trouble in REFUSALS:
                    self.refusals[name] = reply
                if reply.last_fence:
                    self.last_fences[name] = reply.last_fence
                tell(reply)
                if left:
                    tell(None)
            with self._lock:
                self.contended.update([name] if connection.contended else [])
                if kept := len(self._idle) < _MOST_IDLE or name in self._unfinished:
                    self._idle[name] = connection
        finally:
            if not kept:
                connection.close()
                connection.reap(0.5)

#!/usr/bin/env python3
"""Keep N servers ready across several clouds. See docs/howto/cloud.md.

A server's metadata is all the state that there is. Its `state` goes from `building` to `ready` here. A user sets it to
`taken`, and afterwards to `done`, or deletes the server.
"""

import argparse
import logging
import math
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import moorage.cloud
from moorage import MoorageError

log = logging.getLogger("launcher")
stopping = threading.Event()
counting = threading.Lock()
# A server in any other state is in somebody's hands, even if that is a misspelling of `taken`.
IDLE = ("building", "ready", "done")


class Provider:
    """One cloud. Each has its own thread, so that one which is down holds up no other."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        limit = {"rate_limit": options.rate} if options.rate else {}
        self.cloud = moorage.cloud.connect(name, owner=options.pool, timeout=options.timeout, **limit)
        self.options = options
        self.threads = ThreadPoolExecutor(8)
        # Work in hand, by the name or id that it is about.
        self.boots: dict[str, Future] = {}
        self.chores: dict[str, Future] = {}
        # Until a cloud has answered, or has been silent for too long, it may hold any number.
        self.ready, self.seen = math.inf, time.monotonic()
        self.uploaded, self.swept, self.rests_until = None, -math.inf, 0.0

    @property
    def stock(self) -> float:
        return self.ready + len(self.boots) if time.monotonic() - self.seen < self.options.patience else 0

    def serve(self, everyone: list["Provider"]) -> None:
        with self.threads:
            while not stopping.is_set():
                if self.attempt(self.look) and time.monotonic() >= self.rests_until:
                    self.attempt(self.provide, everyone)
                stopping.wait(self.options.interval)

    def attempt(self, work: Callable[..., object], *arguments: object) -> bool:
        """The library has retried what it safely can, and tidied up. What still fails is left to a later round."""
        try:
            work(*arguments)
        except (MoorageError, OSError) as error:
            log.warning("%s", error)
            pause = getattr(error, "retry_after", 2 * self.options.interval)
            self.rests_until = max(self.rests_until, time.monotonic() + pause)
            return False
        return True

    def chore(self, about: str, work: Callable[..., object], *arguments: object) -> None:
        if about not in self.chores:
            self.chores[about] = self.threads.submit(self.attempt, work, *arguments)

    def is_ours(self, record: moorage.cloud.Server | moorage.cloud.Image) -> bool:
        return record.mark.startswith(f"moorage:{self.options.pool}:")

    def idle_servers(self) -> list[moorage.cloud.Server]:
        return [each for each in self.cloud.servers.list() if self.is_ours(each) and each.metadata.get("state") in IDLE]

    def look(self) -> None:
        # Only work that ended before the list was asked for is sure to show in it.
        boots, self.chores = (unfinished(work) for work in (self.boots, self.chores))
        idle = [each for each in self.idle_servers() if each.name not in boots]
        ready = [each for each in idle if each.metadata.get("state") == "ready" and each.status == "ACTIVE"]
        with counting:
            self.boots, self.ready, self.seen = boots, len(ready), time.monotonic()
        # The rest are done with, broken, or left from a boot that failed or was cut off.
        for server in idle:
            if server not in ready:
                self.chore(server.id, self.delete, server)

    def provide(self, everyone: list["Provider"]) -> None:
        if time.monotonic() - self.swept > self.options.timeout:
            self.swept = time.monotonic()
            self.chore("sweep", lambda: self.cloud.sweep(grace=2 * self.options.timeout))
        if (version := os.stat(self.options.image).st_mtime_ns) != self.uploaded:
            self.chore("image", self.upload, version)
            return
        # One boot a round spreads the servers over the clouds.
        with counting:
            if sum(each.stock for each in everyone) < self.options.count:
                name = f"{self.options.pool}-{uuid.uuid4().hex[:8]}"
                self.boots[name] = self.threads.submit(self.attempt, self.boot, name)

    def upload(self, version: int) -> None:
        result = self.cloud.images.ensure(self.options.pool, file=self.options.image)
        self.uploaded = version
        log.info("%s: the image is %s", self.cloud.name, result.action)

    def boot(self, name: str) -> None:
        options = self.options
        fields = {"image": options.pool, "flavor": {"ram": options.ram}, "keypair": options.keypair, "public_ip": True}
        server = self.cloud.servers.create(name, metadata={"state": "building"}, **fields)
        self.cloud.servers.update(server, metadata={"state": "ready"})
        log.info("%s: %s is ready at %s", self.cloud.name, name, server.address)

    def delete(self, server: moorage.cloud.Server) -> None:
        # This may have waited behind boots for minutes, in which someone can take the server.
        if (now := self.cloud.servers.find(server)) and now.metadata.get("state") in IDLE:
            self.cloud.servers.delete(now)
            log.info("%s: %s is deleted", self.cloud.name, server.name)

    def drain(self) -> None:
        for server in self.idle_servers():
            self.delete(server)
        for orphan in self.cloud.sweep(grace=0):
            if orphan.error:
                raise moorage.cloud.Failed(orphan.error)
        if (image := self.cloud.images.match(self.options.pool)) and self.is_ours(image):
            self.cloud.images.delete(image)


def unfinished(work: dict[str, Future]) -> dict[str, Future]:
    ended = [about for about, future in work.items() if future.done()]
    for about in ended:
        # This raises what `attempt` did not expect, so that a bug is not lost in a thread.
        work[about].result()
    return {about: future for about, future in work.items() if about not in ended}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clouds", nargs="+", metavar="CLOUD", help="a name in clouds.yaml")
    parser.add_argument("--pool", default="launcher", help="names the image and the servers, and marks them as ours")
    parser.add_argument("--image", help="the disk image's file; it is uploaded again when it changes")
    parser.add_argument("--count", type=int, default=2, help="how many servers to keep ready")
    parser.add_argument("--ram", type=int, default=1024, help="the least memory in MiB")
    parser.add_argument("--keypair", help="a key pair that every cloud has")
    parser.add_argument("--rate", type=float, help="calls a second to each service (default: as clouds.yaml says)")
    parser.add_argument("--interval", type=float, default=5, help="seconds between rounds")
    parser.add_argument("--patience", type=float, default=120, help="seconds until a silent cloud is made up for")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for one boot or upload")
    parser.add_argument("--drain", action="store_true", help="delete the image and what is not taken, and exit")
    options = parser.parse_args()
    if not options.drain and not os.path.isfile(options.image or ""):
        parser.error("--image must name a file")
    if not (options.interval > 0 and options.count >= 0):
        parser.error("--interval must be above zero, and --count zero or more")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        providers = [Provider(name, options) for name in dict.fromkeys(options.clouds)]
    except MoorageError as error:
        parser.error(str(error))
    if options.drain:
        drained = [each.attempt(each.drain) for each in providers]
        return 0 if all(drained) else 1
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with ThreadPoolExecutor(len(providers)) as threads:
        serving = [threads.submit(each.serve, providers) for each in providers]
        for future in serving:
            future.add_done_callback(lambda _: stopping.set())
        for future in serving:
            future.result()
    return 0


if __name__ == "__main__":
    sys.exit(main())

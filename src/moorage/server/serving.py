"""Listening, and stopping gracefully."""

import ipaddress
import logging
import os
import signal
import socket
import ssl
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import uvicorn

from moorage.base.errors import InputError, MoorageError, refusal
from moorage.loader.loading import load
from moorage.loader.store_lookup import named_store
from moorage.server.app import create_app
from moorage.server.background.reconciler import Reconciler
from moorage.server.background.tracker import Tracker
from moorage.server.connections import ACCEPTED_AT_ONCE, Connection, make_room
from moorage.server.console.status_cache import StatusCache
from moorage.server.log import Forwarded, log
from moorage.server.runtime import Runtime
from moorage.server.shared_store import SharedStore
from moorage.server.shares import Shares
from moorage.site.options import RunOptions
from moorage.site.workspace import DEFAULT_STORE

# A large commit computes for seconds. By default, each turn of the event loop would wait 5 ms for it.
_SWITCH_INTERVAL = 0.0005
_BACKLOG = 2048


class Settings(NamedTuple):
    listen: str = "127.0.0.1:8750"
    tls_cert: str | None = None
    tls_key: str | None = None
    insecure: bool = False
    reconcile: bool = True
    interval: float = 60.0
    fetch_local: bool = False
    grace: float = 60.0
    log_reads: bool = False
    parallel: int = RunOptions().parallel
    patience: float = RunOptions().patience


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, runtime: Runtime) -> None:
        super().__init__(config)
        self._runtime = runtime

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start to listen. asyncio has one number for the kernel's queue and for how many it accepts at once."""
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin to stop. uvicorn's own handler would raise the signal again, before the runs have ended."""
        if self.should_exit:
            os._exit(128 + sig)
        self.should_exit = True
        self._runtime.stopping.set()


def serve(path: Path, url: str | None, settings: Settings, listening: Callable[[str], None]) -> None:
    """Serve until SIGTERM or SIGINT, at which runs finish their steps under way. `listening` is told the URL."""
    _check_certificate(settings)
    options = RunOptions(parallel=settings.parallel, patience=settings.patience)
    Connection.most = make_room()
    store = _open_store(path.absolute(), url)
    shares = Shares(Connection.most // 2)
    runtime = Runtime(path.absolute(), store, options, shares, settings.fetch_local)
    tracker = Tracker(runtime)
    listener = _listen(settings)
    app = create_app(runtime, log_reads=settings.log_reads)
    app.state.status_cache = StatusCache(runtime)
    logging.basicConfig(level=logging.WARNING, handlers=[Forwarded()])
    config = uvicorn.Config(
        app,
        http=Connection,
        backlog=ACCEPTED_AT_ONCE,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        timeout_graceful_shutdown=int(settings.grace),
    )
    server = _Server(config, runtime)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    host, port = listener.getsockname()[:2]
    address = f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    log("listening", url=address, server=runtime.name, store=runtime.store.driver.name)
    listening(address)
    runtime.spawn(tracker.run)
    if settings.reconcile:
        runtime.spawn(Reconciler(runtime, settings.interval).run)
    try:
        server.run([listener])
    finally:
        runtime.stopping.set()
    _finish(runtime, settings.grace)


def _finish(runtime: Runtime, grace: float) -> None:
    deadline = time.monotonic() + grace
    for thread in list(runtime.threads):
        thread.join(max(deadline - time.monotonic(), 0))
    if runtime.threads:
        log("stopped", "error", text=f"a run had not ended its steps within {grace:g} s; the next goes on from there")
        # The interpreter would wait for the threads that talk to hosts.
        os._exit(1)
    runtime.store.close()
    log("stopped")


def _open_store(path: Path, url: str | None) -> SharedStore:
    if url:
        return SharedStore(url, Path.cwd())
    if (named := named_store(path)) is None:
        if not (loaded := load(path)).sure:
            raise InputError(*loaded.edit.faults)
        named = loaded.store
    return SharedStore(named or DEFAULT_STORE, path)


def _check_certificate(settings: Settings) -> None:
    if settings.tls_key and not settings.tls_cert:
        raise refusal("--tls-key needs --tls-cert", "give both")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, lambda: "")
        except OSError as error:
            cure = "give --tls-cert and --tls-key as PEM files that belong together, the key with no passphrase"
            raise refusal(f"cannot use the certificate {settings.tls_cert}: {error.strerror}", cure) from None


def _listen(settings: Settings) -> socket.socket:
    host, _, port = settings.listen.rpartition(":")
    if not (port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 65536):
        raise refusal(f"'{settings.listen}' is no address to listen on", "write HOST:PORT, such as 127.0.0.1:8750")
    try:
        family, *_, address = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise refusal(f"cannot find the address of '{host}'", "give one of this machine's") from None
    if not (ipaddress.ip_address(address[0]).is_loopback or settings.tls_cert or settings.insecure):
        cure = "give --tls-cert and --tls-key, or --insecure if something else encrypts the way"
        raise refusal(f"{settings.listen} is not loopback, so tokens and secrets would travel in clear", cure)
    try:
        listener = socket.create_server(address[:2], family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise MoorageError(f"cannot listen on {settings.listen}: {cause}; choose another with --listen") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

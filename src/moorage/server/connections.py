"""Bounding how many connections there are, and for how long a client that does nothing keeps one."""

import asyncio
import resource
import threading
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

GONE = "gone"
"""In a request's `state`: an event that is set when its connection closes."""
ACCEPTED_AT_ONCE = 32
"""Connections are counted only after they have been accepted."""

_HEAD_DEADLINE = 10
_READ_DEADLINE = 60
_WANTED_FILES, _KEPT_FILES = 16_384, 1024


def make_room() -> int:
    """Raise the limit on open files, and give the most connections that leave enough for the store and the hosts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    files = max(files, soft)
    return files - min(files // 2, _KEPT_FILES)


class Connection(H11Protocol):
    """An HTTP connection with time limits. It uses h11, which bounds a request's head as httptools does not."""

    most: ClassVar[int] = _WANTED_FILES
    _open: ClassVar[dict["Connection", None]] = {}
    """The oldest first."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gone = threading.Event()
        self.app_state = {GONE: self._gone}
        self._unread: asyncio.TimerHandle | None = None
        self._watch(False)
        self._open[self] = None
        if len(self._open) > self.most:
            next(each for each in self._open if each._awaits_request())._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._gone.set()
        self._open.pop(self, None)
        self._timer.cancel()
        self._end_read_deadline()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread = self.loop.call_later(_READ_DEADLINE, self._drop)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._end_read_deadline()

    def _end_read_deadline(self) -> None:
        if self._unread:
            self._unread.cancel()

    def _awaits_request(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _drop(self) -> None:
        """Abort the connection. Closing it would wait until the client has read all that was written."""
        self._open.pop(self, None)
        self.transport.abort()

    def _watch(self, idle_after: object) -> None:
        idle = self.cycle is None or self.cycle.response_complete
        if idle and self.cycle is idle_after:
            self.transport.close()
            self._timer = self.loop.call_later(_READ_DEADLINE, self._drop)
        else:
            self._timer = self.loop.call_later(_HEAD_DEADLINE, self._watch, self.cycle if idle else False)

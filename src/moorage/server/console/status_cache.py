"""The last look at the hosts. It is renewed in the background, and only while somebody asks for it."""

import threading
import time
from collections import deque
from typing import NamedTuple

from moorage.engine.registry import REGISTRY
from moorage.server.console.disk_cache import DiskCache
from moorage.server.console.failures import last_failed_run, with_failures
from moorage.server.console.status import LastSurvey, survey_hosts
from moorage.server.problems import problem
from moorage.server.runtime import Runtime
from moorage.server.workspace import ServedWorkspace
from moorage.store.sections import JOURNAL
from moorage.store.store import Root
from moorage.store.table import Table

OLDEST = 30.0
# The pause between two surveys is a multiple of the time that one takes, so that watching never keeps a site busy.
_REST, _LONGEST_REST = 3, 30.0
_IDLE_REST, _LONGEST_IDLE_REST = 10, 600.0
_SECTIONS = (JOURNAL, *(kind.name for kind in REGISTRY))


def _differs(old: Root, new: Root) -> bool:
    """Whether what is wanted has changed, or a run has done something."""
    if (old.id, old.head, old.fence, old.sweeps) != (new.id, new.head, new.fence, new.sweeps):
        return True
    sections = ((old.ledger.get(name, Table()), new.ledger.get(name, Table())) for name in _SECTIONS)
    return old is not new and any(was.differences(now) for was, now in sections)


class _Shown(NamedTuple):
    survey: LastSurvey
    run: tuple[str, int] | None
    status: LastSurvey


class StatusCache:
    def __init__(self, runtime: Runtime) -> None:
        self._survey = LastSurvey()
        self._shown = _Shown(self._survey, None, self._survey)
        self.error = ""
        self.disks = DiskCache(runtime)
        self._runtime = runtime
        self._lock = threading.Lock()
        self._basis: Root | None = None
        self._looking = self._asked = False
        self._ended = 0.0
        self._durations = deque[float](maxlen=2)

    @property
    def status(self) -> LastSurvey:
        """The last look, with what the last run failed at."""
        survey = self._survey
        run = last_failed_run(self._runtime.store)
        shown = self._shown
        if shown.survey is not survey or shown.run != (run and (run.id, run.retries)):
            shown = self._shown = _Shown(survey, (run.id, run.retries) if run else None, with_failures(survey, run))
        return shown.status

    def renew(self, root: Root, *, anyway: bool = False) -> bool:
        """Begin a look if one is due, and say whether the last still holds."""
        basis = self._basis
        changed = basis is None or _differs(basis, root)
        with self._lock:
            self._asked |= anyway
            rested = time.monotonic() - self._ended
            # A single look is often slow just when a daemon stops, and that is when the next is wanted.
            took = min(self._durations, default=0.0)
            outdated = changed and basis is self._basis and rested >= min(_REST * took, _LONGEST_REST)
            old = rested >= min(max(_IDLE_REST * took, OLDEST), _LONGEST_IDLE_REST)
            # After a long absence, what was last seen must not pass for the present.
            self._asked |= old and not self._looking and rested > 2 * OLDEST
            if (self._asked or outdated or old) and not (self._looking or self._runtime.stopping.is_set()):
                self._looking = True
                self._runtime.spawn(self._look)
            return not (changed or self._asked)

    def _look(self) -> None:
        began = time.monotonic()
        asked = self._asked
        basis = self._runtime.state.root
        try:
            workspace = ServedWorkspace(self._runtime, None, lambda notice: None)
            survey = survey_hosts(workspace, self._runtime.options)
            self.disks.remember(survey)
            self._survey = survey
            self.error = ""
        except Exception as error:
            self.error = problem(error, "looking at the hosts").detail
        with self._lock:
            self._basis = basis
            self._looking = False
            # A request that came during this survey needs another.
            self._asked = self._asked and not asked
            self._ended = time.monotonic()
            self._durations.append(self._ended - began)

"""Runs the clients on a store while they and the database are killed and paused."""

import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import contextmanager

from moorage.site import Site
from tests.histories import checker
from tests.histories.clients import NAMES, SITE, TERM, Client, live
from tests.support import until

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["moorage.site.facade", "moorage.site.writing", "psycopg", "kazoo.client"])
PAUSE = 2.5 * TERM


class Trial:
    """Faults are paced by commits and not by the clock, so a slow machine tests as much as a fast one."""

    def __init__(self, folder, url, servers=(), *, seed=1, flaw=""):
        self._folder, self._url, self._servers, self._flaw = folder, url, servers, flaw
        self._random, self._clients, self._lives = random.Random(seed), {}, 0
        self.faults = Counter()

    def __enter__(self):
        (self._folder / "site.yaml").write_text(SITE)
        (self._folder / "log").touch()
        with Site(self._folder, self._url) as site:
            site.commit()
        for name in NAMES:
            self._start(name)
        return self

    def __exit__(self, *_):
        for name in list(self._clients):
            self._kill(name)

    def _start(self, name):
        self._lives += 1
        arguments = (name, self._folder, self._url, self._lives, self._flaw)
        self._clients[name] = _PROCESSES.Process(target=live, args=arguments, daemon=True)
        self._clients[name].start()

    def _kill(self, name):
        process = self._clients.pop(name)
        process.kill()
        process.join(60)
        assert process.exitcode == -signal.SIGKILL, f"{name} ended by itself"

    def calls(self):
        return checker.calls_of((self._folder / "log").read_text())

    def progress(self, commits=8):
        """Whatever went before, the store must take commits again."""

        def count():
            time.sleep(0.1)
            return sum(call.committed for call in self.calls())

        wanted = count() + commits
        until(lambda: count() >= wanted, 180)

    def kill_clients(self):
        for name in self._random.sample(NAMES, 3):
            self._kill(name)
            self._start(name)

    def pause_client(self):
        with self._paused(self._random.choice(NAMES)):
            time.sleep(PAUSE)

    def pause_holder(self):
        holds = until(lambda: [call for call in self.calls() if call.kind == "hold"], 180)
        with self._paused(holds[-1].client):
            time.sleep(PAUSE)

    def kill_server(self):
        server = self._random.choice(self._servers)
        server.stop()
        server.start()

    def pause_server(self):
        """For longer than the clients wait, so that it wakes to requests that they have given up."""
        with self._random.choice(self._servers).paused():
            time.sleep(2.5)

    @contextmanager
    def _paused(self, name):
        os.kill(self._clients[name].pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._clients[name].pid, signal.SIGCONT)

    def run(self, rounds):
        """Every fault once a round. Gives the figures, or fails."""
        faults = [self.kill_clients, self.pause_client, self.pause_holder]
        faults += [self.kill_server, self.pause_server] if self._servers else []
        for _ in range(rounds):
            for fault in self._random.sample(faults, len(faults)):
                self.progress()
                fault()
                self.faults[fault.__name__] += 1
        self.progress()
        self.__exit__()
        self._audit()
        calls = self.calls()
        assert not (found := checker.violations(calls)), found
        outcomes = Counter(f"{call.kind} {call.outcome}" for call in calls)
        assert all(outcomes[f"{kind} ok"] for kind in ("write", "read", "watch", "prune", "hold"))
        judged = len(list(checker.watches(calls)))
        return {"calls": len(calls), "faults": self.faults.total(), "watches judged": judged} | outcomes

    def _audit(self):
        """A new client reads what is left. A backup checks every blob."""
        auditor = Client("auditor", self._folder, self._url)
        with auditor.site as site:
            until(auditor.read, 60)
            for revision in site.history():
                auditor.read(revision["revision"])
            until(lambda: auditor.call("backup", lambda: site.backup(self._folder / "backup")), 60)

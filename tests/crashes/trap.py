"""Runs in a host's helper, after the helper's own source and in its namespace.

Before and after each side effect of a step, it asks the controller what is to happen. See harness.py.
"""

import errno
import json
import os
import signal
import subprocess
import sys

QUESTION = "?"
_CALLS = "chmod chown fchmod fchown fsync kill killpg mkdir mknod pwrite rename replace rmdir symlink unlink"
_QUERIES = ("blkid", "dpkg-query", "journalctl", "lvs", "partx", "pvs", "systemctl show", "python3 -I")


def trail(frame, depth=3):
    """The innermost of Moorage's functions that led here."""
    names = []
    while frame:
        names += [frame.f_code.co_name] if frame.f_globals.get("__name__", "").startswith("moorage.") else []
        frame = frame.f_back
    return ">".join(reversed([name for name in names if name.isidentifier()][:depth]))


class Trap:
    def __init__(self):
        self.line, self.armed, self._kill = None, False, os.kill

    def ask(self, when, effect):
        self.line.send(QUESTION + json.dumps([when, effect]))
        # With no controller there is no answer, and the helper does what it would do anyway.
        verdict = sys.stdin.buffer.readline().strip()
        if not verdict and (when, effect) == ("before", "step"):
            # Over SSH the helper would notice only a moment later, and the step would pass untrapped.
            os._exit(0)
        if verdict == b"kill":
            self._kill(os.getpid(), signal.SIGKILL)
        if verdict == b"full":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def around(self, owner, name, describe):
        """`describe` takes the arguments, and gives nothing for a call that changes nothing."""
        plain, helper = getattr(owner, name), os.getpid()

        def trapped(*args, **kwargs):
            if not self.armed or os.getpid() != helper or not (what := describe(*args, **kwargs)):
                return plain(*args, **kwargs)
            effect = f"{trail(sys._getframe(1))} {what}"
            self.ask("before", effect)
            result = plain(*args, **kwargs)
            self.ask("after", effect)
            return result

        setattr(owner, name, trapped)


def _on_file(name):
    def describe(subject, *_, dir_fd=None, **__):
        if name == "mkdir" and os.path.isdir(subject):
            return ""
        return f"{name} {os.path.basename(subject)}" if isinstance(subject, str) else name

    return describe


def _creation(path, flags, *_, **__):
    return flags & os.O_CREAT and flags & os.O_EXCL and f"create {os.path.basename(path)}"


def _program(verb, words):
    shown = " ".join(os.path.basename(word) for word in words[:2] if word.isprintable() and len(word) < 40)
    return "" if shown.startswith(_QUERIES) else f"{verb} {shown}"


def _behind_the_gate(words):
    return words[4:] if words[3:4] == ["moorage"] else words


def _monitor_command(session, prefix, payload="", **arguments):
    reads = ("dump", "ls", "get", "get-key", "getmap", "help", "quorum_status", "safe-to-destroy")
    return "" if prefix.split()[-1] in reads else f"ceph {prefix}"


def set_in(helper):
    trap, answer, install, open_line = Trap(), helper["_answer"], helper["_install"], helper["_Line"]
    for name in _CALLS.split():
        trap.around(os, name, _on_file(name))
    trap.around(os, "open", _creation)
    trap.around(subprocess.Popen, "__exit__", lambda process, *_: _program("end", _behind_the_gate(process.args)))

    def opening(requests):
        trap.line = open_line(requests)
        return trap.line

    def installing(module, source):
        install(module, source)
        if module.__name__.endswith("hosts.remote.programs"):
            # After its start and before its end, a program is at work, and outlives a helper that dies.
            trap.around(module, "start", lambda words, *_, **__: _program("start", words))
        if module.__name__.endswith("ceph.remote.session"):
            trap.around(module.Session, "send", _monitor_command)

    def answering(context, call):
        if not call["writes"]:
            return answer(context, call)
        trap.ask("before", "step")
        trap.armed = True
        result = answer(context, call)
        trap.armed = False
        trap.ask("after", "step")
        return result

    helper.update(_Line=opening, _install=installing, _answer=answering)

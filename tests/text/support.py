"""Texts that would mean something to a shell, a template, a unit, a parser or a terminal."""

import contextlib
import os
import pty
import sys

from moorage.cli.main import main

CANARY = "zq7"
TEXTS = (
    f"{CANARY}'\"",
    f"{CANARY}\n[x]\nExecStart=/bin/touch owned",
    f"{CANARY}$(touch owned)`touch owned`${{HOME}}",
    f"{CANARY}%h%s%%%",
    f"{CANARY}{{{{ 6*7 }}}}{{% x %}}",
    f"--{CANARY}",
    f"../{CANARY}",
    f"{CANARY} ; # * \\",
    f"{CANARY}\x1b[2J\x9b2J\r\u202e",
)
ALL_AT_ONCE = "--" + "".join(TEXTS)


def literal(text):
    """As it is written where links are allowed."""
    return f"{{% raw %}}{text}{{% endraw %}}" if "{" in text else text


def filled(document, text):
    """With `text` in place of each @."""
    if isinstance(document, dict):
        return {filled(key, text): filled(value, text) for key, value in document.items()}
    if isinstance(document, list):
        return [filled(item, text) for item in document]
    return document.replace("@", text) if isinstance(document, str) else document


def strings(data):
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list | tuple):
        return [text for item in data for text in strings(item)]
    return [data] if isinstance(data, str) else []


def on_a_terminal(box, *words):
    """What a command writes to one. A fork is much quicker than a new interpreter."""
    pid, terminal = pty.fork()
    if not pid:
        try:
            sys.stdout, sys.stderr = (open(n, "w", buffering=1, closefd=False) for n in (1, 2))  # noqa: SIM115
            sys.argv = ["moorage", "-C", str(box.path), *words]
            main()
        except SystemExit:
            sys.stdout.flush()
        finally:
            os._exit(0)
    written = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(terminal, 1 << 16):
            written += chunk
    os.close(terminal)
    os.waitpid(pid, 0)
    return written.decode()

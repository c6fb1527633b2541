"""Fetching values from outside: the environment, a file, an encrypted file, a command or a URL."""

import json
import os
import select
import signal
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

from moorage.base.age import unarmored
from moorage.base.age_identities import Identities
from moorage.base.deadlines import within
from moorage.base.errors import InputError
from moorage.base.text import decode, read_bytes, read_text
from moorage.views.model import Source
from moorage.views.outside import Unavailable

_PARALLEL = 16
_MAX_BYTES = 16 << 20
_QUIET = 0.5
"""For how long a pipe must be silent after its command has ended. A filter such as `tee` may be just behind."""
_TOO_LARGE = Unavailable(f"the source gave more than {_MAX_BYTES >> 20} MiB")


def fetch(site: Path, source: Source, requests: list[dict[str, Any]]) -> list[Any]:
    """The source's answer to each request.

    After a failure the remaining requests are not made, so that a source that hangs costs one deadline.
    """
    failures: list[Unavailable] = []

    def one(request: dict[str, Any]) -> Any:
        answer = failures[0] if failures else _parsed(_text(site / source.folder, request, source.timeout), source)
        if type(answer) is Unavailable and ("command" in request or "url" in request):
            failures.append(answer)
        return answer

    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(one, requests))


def _parsed(text: str | Unavailable, source: Source) -> Any:
    if type(text) is Unavailable or not source.json:
        return text
    return from_json(str(text))


def from_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except KeyError as error:
        return Unavailable("the source gave JSON that has a key twice", str(error))
    except json.JSONDecodeError as error:
        return Unavailable(f"the source gave no valid JSON: {error.msg} on its line {error.lineno}")
    except (RecursionError, ValueError):
        return Unavailable("the source gave JSON that is too deep, or has too long a number")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise KeyError(key)
        mapping[key] = value
    return mapping


def _text(folder: Path, request: dict[str, Any], timeout: float) -> str | Unavailable:
    if "file" in request:
        return _read(folder, str(request["file"]), timeout)
    if "encrypted" in request:
        return _decrypt(folder, str(request["encrypted"]), timeout)
    if "command" in request:
        data = _run(folder, request, timeout)
    elif "url" in request:
        data = _download(str(request["url"]), request.get("headers", {}), timeout)
    elif (found := os.environb.get(os.fsencode(str(request["env"])))) is None:
        return Unavailable(f"the environment variable {request['env']} is not set")
    else:
        data = found
    try:
        return data if isinstance(data, Unavailable) else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Unavailable("the source gave no UTF-8 text")


def _read(folder: Path, name: str, timeout: float) -> str | Unavailable:
    try:
        return within(timeout, lambda: read_text(folder / os.path.expanduser(name), name))
    except InputError as error:
        return Unavailable("the source's file cannot be read", str(error.faults[0]._replace(cure="")))
    except TimeoutError:
        return Unavailable(f"the source's file was not read within {timeout:g} s", name)


def _decrypt(folder: Path, name: str, timeout: float) -> str | Unavailable:
    """Nothing in these messages is secret, so all of it is in the cause, which is always shown."""
    try:
        content = within(timeout, lambda: read_bytes(folder / os.path.expanduser(name), name))
        return decode(Identities().decrypt(unarmored(content, name)), name)
    except InputError as error:
        return Unavailable(str(error))
    except TimeoutError:
        return Unavailable(f"{name} was not read within {timeout:g} s")


def _run(folder: Path, request: dict[str, Any], timeout: float) -> bytes | Unavailable:
    words = [str(word) for word in request["command"]]
    environment = os.environ | {name: str(value) for name, value in request.get("environment", {}).items()}
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    try:
        process = subprocess.Popen(words, cwd=folder, env=environment, start_new_session=True, **pipes)
    except (OSError, ValueError) as error:
        return Unavailable("the source's command cannot be started", str(error))
    with process:
        try:
            output, errors = _drain(process, time.monotonic() + timeout)
        except subprocess.TimeoutExpired:
            return Unavailable(f"the source's command did not end within {timeout:g} s", words[0])
        finally:
            # An agent that is meant to stay has left the group.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if len(output) > _MAX_BYTES:
        return _TOO_LARGE
    if process.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return Unavailable(f"the source's command failed with status {process.returncode}", last_line)
    return output


def _drain(process: subprocess.Popen[bytes], deadline: float) -> tuple[bytes, bytes]:
    """A command's output and errors.

    Reading ends with the command, even if something that it started keeps the pipes open.
    """
    gathered = {pipe.fileno(): bytearray() for pipe in (process.stdout, process.stderr) if pipe}
    output, errors = gathered.values()
    # Unlike select(), this takes descriptors above 1023, which a process with many hosts has.
    ready = select.poll()
    for descriptor in gathered:
        ready.register(descriptor, select.POLLIN)
    active = time.monotonic()
    while gathered and len(output) <= _MAX_BYTES:
        status, before = process.poll(), len(output)
        for descriptor, _ in ready.poll(50):
            gathered[descriptor] += (chunk := os.read(descriptor, 1 << 16))
            if not chunk:
                ready.unregister(descriptor)
                del gathered[descriptor]
        del errors[:-4096]
        now = time.monotonic()
        if status is None or len(output) > before:
            active = now
        elif _has_answered(status, output, gathered) and now >= min(active + _QUIET, deadline):
            break
        if gathered and now >= deadline:
            raise subprocess.TimeoutExpired(process.args, 0)
    if not gathered:
        process.wait(max(deadline - time.monotonic(), 0.1))
    return bytes(output), bytes(errors)


def _has_answered(status: int, output: bytearray, unclosed: dict[int, bytearray]) -> bool:
    """Whether a command that has ended has given its answer.

    A command that succeeds and prints nothing may have left that to a child, which still has the pipe.
    """
    return bool(status or output) or not any(pipe is output for pipe in unclosed.values())


def _download(url: str, headers: dict[str, Any], timeout: float) -> bytes | Unavailable:
    """The body at a URL, within one deadline. A socket's own timeout would start anew with every byte."""
    try:
        return within(timeout, lambda: _get(url, headers, timeout + 1))
    except TimeoutError:
        return Unavailable(f"the source's URL did not answer within {timeout:g} s")


def _get(url: str, headers: dict[str, Any], timeout: float) -> bytes | Unavailable:
    if not url.startswith(("http://", "https://")):
        return Unavailable("the source's URL must start with http:// or https://")
    try:
        request = urllib.request.Request(url)
        for name, value in headers.items():
            # A token is for this server, and not for one that it redirects to.
            request.add_unredirected_header(name, str(value))
        with urllib.request.urlopen(request, timeout=timeout) as response:
            data = _body(response, time.monotonic() + timeout)
            if len(data) <= _MAX_BYTES and response.length:
                return Unavailable("the source's answer was cut short")
    except urllib.error.HTTPError as error:
        return Unavailable(f"the source's URL answered with status {error.code}")
    except OSError as error:
        return Unavailable("the source's URL cannot be reached", str(getattr(error, "reason", error)))
    except (HTTPException, ValueError):
        return Unavailable("the source's URL, a header or the answer is malformed")
    return data if len(data) <= _MAX_BYTES else _TOO_LARGE


def _body(response: HTTPResponse, deadline: float) -> bytes:
    """The response's body.

    Reading stops at the deadline, or a server that trickles would keep this thread and socket.
    """
    data = bytearray()
    while len(data) <= _MAX_BYTES and (chunk := response.read1(1 << 16)):
        if time.monotonic() > deadline:
            raise TimeoutError
        data += chunk
    return bytes(data)

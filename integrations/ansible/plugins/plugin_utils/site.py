"""Reading a site's inventory from a server, the command line or an export. It fails rather than give less."""

from __future__ import annotations

import http.client
import json
import os
import re
import ssl
import subprocess
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from ansible.errors import AnsibleError
from ansible.release import __version__
from ansible.utils import unsafe_proxy

Json = dict[str, Any]

_KINDS = ("server", "site", "export")
_PAGE = 2000


class Source(NamedTuple):
    kind: str
    place: str
    token_file: str | None
    ca_file: str | None
    command: str
    reveal: bool
    timeout: int


def source_of(option: Callable[[str], Any], given: Collection[str]) -> Source:
    """What is `given` to the plug-in itself wins over ansible.cfg and the environment."""
    kinds = [kind for kind in _KINDS if kind in given] or [kind for kind in _KINDS if option(kind)]
    if len(kinds) != 1 or not option(kinds[0]):
        raise refusal("give exactly one of server, site and export, here or under [moorage] in ansible.cfg")
    if option("timeout") < 1:
        raise refusal("timeout must be at least 1; leave it out for 30 s")
    return Source(kinds[0], option(kinds[0]), *map(option, Source._fields[2:]))


def refusal(message: str) -> AnsibleError:
    return AnsibleError(f"moorage: {message}")


def untemplated(value: Any) -> Any:
    """From 2.19, Ansible templates only text that is marked as trusted."""
    return value if tuple(map(int, __version__.split(".")[:2])) >= (2, 19) else unsafe_proxy.wrap_var(value)


def components(share: Json) -> Json:
    """Each component's settings and translators' results, as `moorage get` names them."""
    return {name: {**share["translations"].get(name, {}), **view} for name, view in share["views"].items()}


def read(source: Source, host: str | None = None) -> Json:
    """Every host, or only one, and the site-wide views where they may be read."""
    try:
        if source.kind == "server":
            return _served(source, host)
        return _parsed(_run(source, host) if source.kind == "site" else _bytes_of(source.place), source)
    except ssl.SSLCertVerificationError as error:
        cause = f"{source.place} is not trusted ({error}); name its authority's certificate with ca_file"
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        cause = f"{source.place} does not answer ({error}); check that `moorage serve` runs there"
    raise refusal(cause)


def _loaded(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None


def _parsed(data: bytes, source: Source) -> Json:
    found = _loaded(data)
    if not isinstance(found, dict) or found.get("format") != 1 or not isinstance(found.get("hosts"), dict):
        raise refusal(f"{source.place} gives no whole inventory of format 1; check it, or upgrade this collection")
    for share in filter(None, (found["site"], *found["hosts"].values())) if not source.reveal else ():
        _withhold(share)
    return found


def _withhold(share: Json) -> None:
    """An export may hold secrets that its reader has not asked for."""
    for key in share["secret"]:
        component, _, name = key.partition(".")
        for holder in (share["views"], share["translations"]):
            holder.get(component, {}).pop(name, None)
        share["missing"].setdefault(key, "is secret, and was read without `reveal`")


def _bytes_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise refusal(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None


def _run(source: Source, host: str | None) -> bytes:
    words = [source.command, "-C", source.place, "inventory", "--json", "--site-wide"]
    words += [*[f"--host={host}"] * (host is not None), *["--reveal"] * source.reveal]
    environment = {name: value for name, value in os.environ.items() if name != "MOORAGE_SERVER"}
    try:
        ran = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=source.timeout
        )
    except subprocess.TimeoutExpired:
        raise refusal(f"{source.place} was not read within {source.timeout} s; check its store") from None
    except OSError as error:
        raise refusal(f"cannot run {source.command}: {error.strerror}; install it, or name it with `command`") from None
    if ran.returncode:
        raise refusal(f"cannot read {source.place}: {ran.stderr.decode(errors='replace').strip()}")
    return ran.stdout


def _served(source: Source, host: str | None) -> Json:
    query: Json = {"reveal": str(source.reveal).lower(), "limit": _PAGE, **({} if host is None else {"host": host})}
    token = _token(source)
    whole = page = _get(source, token, query)
    while page.get("next"):
        # Every page is of the first one's revision.
        page = _get(source, token, {**query, "at": whole["revision"], "offset": page["next"], "site_wide": "false"})
        whole["hosts"].update(page["hosts"])
    return whole


def _token(source: Source) -> str:
    if source.token_file:
        data = _bytes_of(source.token_file)
        token = data.decode(json.detect_encoding(data), "replace").strip()
    elif not (token := os.environ.get("MOORAGE_TOKEN", "").strip()):
        raise refusal("a server needs a token; give token_file, or set MOORAGE_TOKEN")
    if not re.fullmatch("[!-~]+", token):
        raise refusal(
            f"{source.token_file or 'MOORAGE_TOKEN'} must hold one token, as `moorage token create` prints it"
        )
    return token


def _get(source: Source, token: str, query: Json) -> Json:
    """No proxy and no redirect: the token goes to the server alone."""
    with closing(_connection(source)) as connection:
        target = f"{urlsplit(source.place).path.rstrip('/')}/v1/inventory?{urlencode(query)}"
        connection.request("GET", target, headers={"Authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        data = reply.read()
    if reply.status != 200:
        detail = problem.get("detail") if isinstance(problem := _loaded(data), dict) else ""
        raise refusal(f"{source.place} answers {reply.status}: {detail or reply.reason}")
    return _parsed(data, source)


def _connection(source: Source) -> http.client.HTTPConnection:
    if not (url := re.match("(https?)://([^/@?#]+)(/|$)", source.place)):
        raise refusal(f"{source.place} is no http or https URL")
    if url[1] == "http":
        return http.client.HTTPConnection(url[2], timeout=source.timeout)
    try:
        context = ssl.create_default_context(cafile=source.ca_file)
    except OSError as error:
        raise refusal(f"cannot use {source.ca_file}: {error.strerror}; give certificates in PEM") from None
    return http.client.HTTPSConnection(url[2], timeout=source.timeout, context=context)

"""What the URL of a database server says: where it is, how to reach it, and as whom.

No message repeats a part of the URL that could be a mistyped password.
"""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from moorage.base.errors import InputError, refusal, suggest
from moorage.base.text import read_bytes, read_text

if TYPE_CHECKING:
    import ssl

_TLS_FILES = ("ca", "cert", "key")
_OPTIONS = ("password_file", "timeout", "tls", *_TLS_FILES)
_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", re.ASCII)
# No part starts with an underscore, as the drivers' own keys do, so one namespace may lie inside another.
_NAMESPACE = re.compile(r"[a-z0-9][\w.-]*(/[a-z0-9][\w.-]*)*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    name: str
    """The URL without its password, and without the options that do not say which store it is."""
    hosts: list[tuple[str, int]]
    """Port 0 stands for the usual one."""
    path: str
    user: str
    password: str = field(repr=False)
    timeout: float
    tls: bool
    options: dict[str, str]

    def servers(self, usual_port: int) -> list[tuple[str, int]]:
        if not self.hosts:
            raise bad_url("names no host", "write SCHEME://HOST[:PORT]/NAMESPACE")
        return [(host, port or usual_port) for host, port in self.hosts]

    def login(self) -> tuple[str, str] | None:
        """The user and the password, for a database that needs both or neither."""
        if self.user and not self.password:
            raise bad_url("names a user and no password", "set MOORAGE_STORE_PASSWORD, or add password_file=FILE")
        if self.password and not self.user:
            raise bad_url("gives a password and no user", "write USER@ before the host")
        if self.user and not self.tls and "tls" not in self.options and not all(map(_is_local, self.hosts)):
            raise bad_url("would send its password unencrypted", "add tls=on or ca=FILE, or accept that with tls=off")
        return (self.user, self.password) if self.user else None

    def tls_context(self) -> "ssl.SSLContext | None":
        if not self.tls:
            return None
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.options.get("ca"))
        except OSError:
            raise bad_url("has a 'ca' that holds no certificate", "name a PEM file") from None
        try:
            if "cert" in self.options:
                # Without a password, OpenSSL would ask for one at the terminal.
                context.load_cert_chain(self.options["cert"], self.options.get("key"), password="")
        except OSError:
            raise bad_url(
                "has a 'cert' and a 'key' that do not belong together", "name PEM files, not encrypted"
            ) from None
        return context


def bad_url(problem: str, cure: str) -> InputError:
    return refusal(f"the store's URL {problem}", cure)


def namespace(text: str) -> str:
    if text and (len(text) > 200 or not _NAMESPACE.fullmatch(text)):
        cure = "use up to 200 letters, digits and . _ - /, and start each part with a letter or digit"
        raise bad_url("has a namespace that is not valid", cure)
    return text or "moorage"


def parse(url: str, base: Path, own_options: Collection[str] = ()) -> Address:
    scheme, _, rest = url.partition("://")
    login, _, rest = rest.rpartition("@")
    if re.search(r"[/?#]", login) or re.search(r"[#\x00-\x1f]|%00", url):
        raise bad_url(
            "has a character that must be escaped", "write / ? # @ in a password or option as %2F %3F %23 %40"
        )
    user, _, password = login.partition(":")
    place, _, query = rest.partition("?")
    hosts, _, path = place.partition("/")
    options = _options(query, [*_OPTIONS, *own_options], base)
    name = f"{scheme}://{user}@{place}" if user else f"{scheme}://{place}"
    return Address(
        name=name + (f"?namespace={options['namespace']}" if "namespace" in options else ""),
        hosts=[_host(host) for host in hosts.split(",")] if hosts else [],
        path=unquote(path).rstrip("/"),
        user=unquote(user),
        password=unquote(password) or _password(user, options),
        timeout=_timeout(options.get("timeout", "10")),
        tls=_tls(options),
        options=options,
    )


def _options(query: str, known: list[str], base: Path) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, _, value in (item.partition("=") for item in query.split("&") if item):
        if name not in known:
            raise bad_url(f"has an unknown option '{name}'", suggest(name, known))
        if name in options or not value:
            raise bad_url(f"needs exactly one value for '{name}'", f"write {name}=VALUE once")
        options[name] = unquote(value)
    for name in options.keys() & {"password_file", *_TLS_FILES}:
        options[name] = str(base / os.path.expanduser(options[name]))
        read_bytes(Path(options[name]), f"the store's {name} {options[name]}")
    return options


def _host(text: str) -> tuple[str, int]:
    match = _HOST.fullmatch(text)
    if not match or not 0 < int(match[3] or 1) < 65536:
        raise bad_url("has a host or port that is not valid", "write HOST, HOST:PORT or [IPV6]:PORT, joined by commas")
    return match[1] or match[2], int(match[3] or 0)


def _is_local(server: tuple[str, int]) -> bool:
    return server[0] in ("localhost", "::1") or bool(re.fullmatch(r"127(\.[0-9]+){3}", server[0]))


def _password(user: str, options: dict[str, str]) -> str:
    if file := options.get("password_file"):
        password, _, rest = read_text(Path(file), file).partition("\n")
        if not password or "\0" in password or rest.strip():
            raise refusal(f"{file} does not hold a password", "put the password in it, alone on one line")
        return password
    return os.environ.get("MOORAGE_STORE_PASSWORD", "") if user else ""


def _timeout(text: str) -> float:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) or not 0.1 <= float(text) <= 3600:
        raise bad_url("has a 'timeout' that is not valid", "give seconds, from 0.1 to 3600")
    return float(text)


def _tls(options: dict[str, str]) -> bool:
    if options.get("tls", "on") not in ("on", "off"):
        raise bad_url("has a 'tls' that is not valid", "write tls=on or tls=off")
    if options.get("tls") == "off":
        if others := sorted(options.keys() & {"sslmode", *_TLS_FILES}):
            raise bad_url(f"has both tls=off and '{others[0]}'", "remove one")
        return False
    if "key" in options and "cert" not in options:
        raise bad_url("has a 'key' and no 'cert'", "add cert=FILE")
    return bool(options.keys() & {"tls", *_TLS_FILES})

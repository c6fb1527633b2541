"""Signed S3 requests to a gateway on this host."""

from __future__ import annotations

import hashlib
import hmac
import http.client
import re
import ssl
import time
from typing import NamedTuple

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure, polling

_LISTENER = re.compile(r"(?<![\w-])(ssl_)?(port|endpoint)=([^\s,]+)")
_ENDPOINT = re.compile(r"\[?(.+?)\]?(?::(\d+))?")
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_REGION = "us-east-1"
"""Any region signs a request to Ceph."""


class Listener(NamedTuple):
    address: str
    port: int
    tls: bool

    @property
    def authority(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"


def listeners(frontends: list[str]) -> list[Listener]:
    """Where this host reaches a gateway that has one of these values of `rgw_frontends`."""
    found = []
    for prefix, kind, value in _LISTENER.findall(" ".join(frontends)):
        if kind == "port" and value.isdecimal():
            found.append(Listener("127.0.0.1", int(value), bool(prefix)))
        elif kind == "endpoint" and (match := _ENDPOINT.fullmatch(value)):
            port = int(match[2] or (443 if prefix else 80))
            found.append(Listener(_LOOPBACK.get(match[1], match[1]), port, bool(prefix)))
    return list(dict.fromkeys(found))


def signed_headers(method: str, authority: str, path: str, keys: dict[str, str], now: float) -> dict[str, str]:
    """The headers of a request with no body and no query, with AWS's signature of version 4."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    no_body = hashlib.sha256(b"").hexdigest()
    headers = {"host": authority, "x-amz-content-sha256": no_body, "x-amz-date": stamp}
    names = ";".join(headers)
    request = "\n".join([method, path, "", *(f"{name}:{value}" for name, value in headers.items()), "", names, no_body])
    scope = f"{stamp[:8]}/{_REGION}/s3/aws4_request"
    text = "\n".join(["AWS4-HMAC-SHA256", stamp, scope, hashlib.sha256(request.encode()).hexdigest()])
    signature = f"AWS4{keys['secret_key']}".encode()
    for part in (*scope.split("/"), text):
        signature = hmac.digest(signature, part.encode(), "sha256")
    claim = f"Credential={keys['access_key']}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
    return dict(headers, authorization=f"AWS4-HMAC-SHA256 {claim}")


def _put(listener: Listener, path: str, keys: dict[str, str]) -> tuple[int, str]:
    """The answer's status, and its error code if it has one."""
    connection = http.client.HTTPConnection(listener.address, listener.port, timeout=90)
    if listener.tls:
        # The certificate is for the name that clients use. This request stays on the host, and carries no secret.
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname = False
        trusting.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection(listener.address, listener.port, timeout=90, context=trusting)
    try:
        connection.request("PUT", path, b"", signed_headers("PUT", listener.authority, path, keys, time.time()))
        response = connection.getresponse()
        code = re.search(rb"<Code>(\w+)</Code>", response.read(65536))
        return response.status, code[1].decode() if code else ""
    finally:
        connection.close()


def create_bucket(context: Context, frontends: list[str], keys: dict[str, str], name: str, at: str) -> bool:
    """Make a bucket as its owner. A gateway that is restarting is waited for."""
    trouble = "its rgw_frontends names no port"
    for _ in polling(60, 2):
        for listener in listeners(frontends):
            try:
                status, code = _put(listener, f"/{name}", keys)
            except (OSError, http.client.HTTPException) as error:
                trouble = f"{listener.authority}: {error}"
                continue
            if status == 200 or code == "BucketAlreadyOwnedByYou":
                return True
            cure = "; raise its owner's max_buckets" if code == "TooManyBuckets" else ""
            raise Failure(f"{at}: the gateway refuses to make the bucket {name}: {code or status}{cure}")
    raise Failure(f"the gateway on this host does not answer ({trouble}); see its log in /var/log/ceph")

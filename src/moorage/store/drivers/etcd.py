"""A store under one prefix of etcd's keys, reached through the JSON gateway that every etcd serves."""

from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec

from moorage.base import http
from moorage.store.driver import StoreRecord
from moorage.store.drivers.address import namespace, parse
from moorage.store.drivers.sessions import Refused, ServerDriver, Session, Transient

_PAGE = 10_000


class EtcdDriver(ServerDriver):
    # By default etcd takes 128 operations and 1.5 MiB in one request.
    batch_blobs = 128
    batch_bytes = 1 << 20
    cures = MappingProxyType(
        {
            "database space exceeded": "run etcdctl compact, defrag and alarm disarm, and turn on auto-compaction",
            "404 page not found": "check that this is etcd 3.4 or newer, with enable-grpc-gateway on",
            "CommonName": "give cert= a certificate with no common name, since the password says who you are",
            "authentication is not enabled": "run etcdctl auth enable, or leave USER@ out of the URL",
            "too many operations": "set etcd's max-txn-ops to 128 or more",
            "request is too large": "set etcd's max-request-bytes to 1572864 or more",
            "user name is empty": "write USER@ before the host, and give the password",
        }
    )

    def __init__(self, url: str, base: Path) -> None:
        address = parse(url, base)
        super().__init__(address)
        self._prefix = f"/{namespace(address.path)}/".encode()
        self._servers = address.servers(2379)
        self._login = address.login()
        self._tls = address.tls_context()

    def connect(self) -> Session:
        for server in self._servers[:-1]:
            try:
                return self._open(*server)
            except http.FAILURES:
                continue
        return self._open(*self._servers[-1])

    def _open(self, host: str, port: int) -> Session:
        # The servers share one timeout, so that all of them can be tried within it.
        connection = http.Connection(host, port, self._tls, self._address.timeout / len(self._servers))
        session = _Session(connection, self._prefix)
        try:
            if self._login:
                session.log_in(*self._login)
            elif len(self._servers) > 1:
                # A member that hangs, or is cut off from the others, still accepts connections.
                session.read("")
        except BaseException:
            session.close()
            raise
        connection.set_timeout(self._address.timeout)
        return session


class _Pair(msgspec.Struct):
    key: bytes
    mod_revision: int
    value: bytes = b""


class _Reply(msgspec.Struct):
    """Every answer has a header. Of the rest, the gateway leaves out whatever is empty or false."""

    header: dict[str, Any]
    kvs: list[_Pair] = []
    more: bool = False
    succeeded: bool = False
    responses: list[dict[str, dict[str, Any]]] = []
    token: str = ""


class _Session(Session):
    def __init__(self, connection: http.Connection, prefix: bytes) -> None:
        self._connection = connection
        self._blobs = prefix + b"_blobs/"
        self._records = prefix + b"_records/"
        self._headers = {"Content-Type": "application/json"}

    def log_in(self, user: str, password: str) -> None:
        self._headers["Authorization"] = self._post("auth/authenticate", name=user, password=password).token

    def get(self, digests: list[bytes]) -> dict[bytes, bytes]:
        reply = self._post("kv/txn", success=[{"request_range": {"key": self._key(digest)}} for digest in digests])
        found = [pair for response in reply.responses for pair in response["response_range"].get("kvs", [])]
        return {self._digest(pair.key): pair.value for pair in msgspec.convert(found, list[_Pair], strict=False)}

    def put(self, blobs: dict[bytes, bytes]) -> None:
        puts = [{"request_put": {"key": self._key(digest), "value": data}} for digest, data in blobs.items()]
        self._post("kv/txn", success=puts)

    def page(self, start: bytes) -> tuple[list[bytes], bytes]:
        end = self._blobs + b"\xff"
        reply = self._post("kv/range", key=start or self._blobs, range_end=end, keys_only=True, limit=_PAGE)
        return [self._digest(pair.key) for pair in reply.kvs], reply.kvs[-1].key + b"\0" if reply.more else b""

    def read(self, name: str) -> StoreRecord | None:
        pairs = self._post("kv/range", key=self._records + name.encode()).kvs
        return StoreRecord(pairs[0].value, pairs[0].mod_revision) if pairs else None

    def swap(self, name: str, data: bytes, version: int, discard: list[bytes]) -> bool:
        key = self._records + name.encode()
        unchanged = {"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": version}
        deletes = [{"request_delete_range": {"key": self._key(digest)}} for digest in discard]
        writes = [{"request_put": {"key": key, "value": data}}, *deletes]
        return self._post("kv/txn", compare=[unchanged], success=writes).succeeded

    def close(self) -> None:
        self._connection.close()

    def _key(self, digest: bytes) -> bytes:
        return self._blobs + digest.hex().encode()

    def _digest(self, key: bytes) -> bytes:
        return bytes.fromhex(key.removeprefix(self._blobs).decode())

    def _post(self, method: str, **request: Any) -> _Reply:
        # Bytes are base64 in both directions, for msgspec as for the gateway.
        response = self._connection.request("POST", f"/v3/{method}", msgspec.json.encode(request), self._headers)
        if response.status != 200:
            raise _failure(response.status, _complaint(response.body) or f"HTTP status {response.status}")
        try:
            return msgspec.json.decode(response.body, type=_Reply, strict=False)
        except msgspec.DecodeError:
            raise OSError("what answers there is not etcd") from None


def _failure(status: int, complaint: str) -> Exception:
    # A full quota is neither transient nor a clean refusal: etcd can report it for a write that it has made.
    if status == 503 or "too many requests" in complaint:
        return Transient(complaint)
    return Refused(complaint) if status in (400, 401, 403, 404) else OSError(complaint)


def _complaint(body: bytes) -> str:
    try:
        return str(msgspec.json.decode(body, type=dict).get("message", ""))
    except msgspec.DecodeError:
        return body[:200].decode(errors="replace")

#!/usr/bin/python3 -I
"""Brings Ceph's dashboard to what standard input declares, as JSON.

`plan` prints the changes, and `apply` makes them. The line of one that takes access away starts with "-".
"""

import ctypes
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

_PREFIX = "mgr/dashboard/"
_NOTE = "moorage/dashboard"
"""The monitors' key that holds what we have set, and whether a restart is owed."""
_ISSUED = Path("/etc/ceph-dashboard")
_ADDRESSES = ("PROMETHEUS_API_HOST", "ALERTMANAGER_API_HOST")
_ROLE = "administrator"
_PATIENCE = 300
_ROOM = 32768
"""The size of libcrypt's `struct crypt_data`."""

Json = dict[str, Any]


class Failure(Exception):
    pass


class Change(NamedTuple):
    line: str
    make: Callable[[], object]


class Cluster:
    """A login as client.admin. Secrets go in a command's payload, which Ceph does not log."""

    def __init__(self) -> None:
        import rados

        waits = dict.fromkeys(("client_mount_timeout", "rados_mon_op_timeout"), "30")
        try:
            self._rados = rados.Rados(conffile="", conf=waits)
            self._rados.connect()
        except rados.Error as error:
            raise Failure(f"cannot log in to the cluster as client.admin: {error}") from None

    def send(self, prefix: str, payload: str = "", **arguments: Any) -> str:
        call = self._rados.mgr_command if prefix.startswith("dashboard") else self._rados.mon_command
        status, data, message = call(json.dumps({"prefix": prefix, **arguments}), payload.encode(), timeout=60)
        if status:
            raise Failure(f"Ceph refuses `{prefix}`: {message or status}")
        return str(data.decode())

    def read(self, prefix: str, **arguments: Any) -> Any:
        return json.loads(self.send(prefix, format="json", **arguments))


class Dashboard:
    def __init__(self, cluster: Cluster, wanted: Json) -> None:
        self._cluster = cluster
        self._wanted = wanted
        self._keys = cluster.read("config-key dump", key=_PREFIX)
        self._note = json.loads(cluster.read("config-key dump", key=_NOTE).get(_NOTE, "{}"))
        entries = cluster.read("config dump")
        self._options = {it["name"]: it["value"] for it in entries if it["section"] == "mgr" and not it.get("mask")}

    def changes(self) -> Iterator[Change]:
        if self._wanted["tls"]:
            self._refuse_broken_tls()
        serving = list(self._serving())
        enabled = "dashboard" in self._cluster.read("mgr dump")["modules"]
        yield from serving
        yield from self._addresses()
        if serving or self._note.get("restart") or not enabled:
            yield Change("restart the managers, and wait for the dashboard", self._restart)
        yield from self._login()

    def _refuse_broken_tls(self) -> None:
        """Given a certificate, such a manager's module crashes, and the cluster's health is HEALTH_ERR."""
        for it in self._cluster.read("mgr metadata"):
            system = it.get("distro"), it.get("distro_version")
            if system == ("debian", "13") and it.get("ceph_version_short", "").startswith("18."):
                cure = "set the dashboard's 'tls' to false, and put a proxy with TLS in front of it"
                raise Failure(f"the dashboard of Ceph 18 on Debian 13 cannot serve HTTPS; {cure}")

    def _remember(self, **facts: Any) -> None:
        self._note |= facts
        self._cluster.send("config-key set", json.dumps(self._note), key=_NOTE)

    def _serving(self) -> Iterator[Change]:
        """The changes that count only once the managers have restarted."""
        tls = self._wanted["tls"]
        for name, noun in (("key", "private key"), ("crt", "certificate")) if tls else ():
            pem = self._wanted[name] or (_ISSUED / f"tls.{name}").read_text()
            if self._keys.get(_PREFIX + name) != pem:
                yield Change(
                    f"set the {noun}", partial(self._before_restart, "config-key set", pem, key=_PREFIX + name)
                )
        options = {"ssl": json.dumps(tls), "ssl_server_port" if tls else "server_port": str(self._wanted["port"])}
        for name, value in options.items():
            if self._options.get(_PREFIX + name) != value:
                arguments = {"who": "mgr", "name": _PREFIX + name, "value": value, "force": True}
                yield Change(self._setting(name, value), partial(self._before_restart, "config set", "", **arguments))

    def _setting(self, name: str, value: str) -> str:
        old = self._options.get(_PREFIX + name)
        return f"set {name} to {value}" + (f", from {old}" if old else "")

    def _before_restart(self, prefix: str, payload: str, **arguments: Any) -> None:
        self._remember(restart=True)
        self._cluster.send(prefix, payload, **arguments)

    def _addresses(self) -> Iterator[Change]:
        for name in _ADDRESSES:
            url = self._wanted[name]
            old = self._options.get(_PREFIX + name, "")
            if url and url != old:
                yield Change(self._setting(name, url), partial(self._point, name, url))
            elif not url and old and old == self._note.get(name):
                remove = partial(self._cluster.send, "config rm", who="mgr", name=_PREFIX + name)
                yield Change(f"unset {name}, which was {old}", remove)

    def _point(self, name: str, url: str) -> None:
        self._remember(**{name: url})
        self._cluster.send("config set", who="mgr", name=_PREFIX + name, value=url, force=True)

    def _restart(self) -> None:
        """Every manager restarts when the set of modules changes."""
        self._remember(restart=True)
        before = self._cluster.read("mgr dump")
        if "dashboard" in before["modules"]:
            self._switch("disable", lambda mgrmap: mgrmap["active_gid"] != before["active_gid"])
        self._switch("enable", lambda mgrmap: mgrmap["available"] and "dashboard" in mgrmap["services"])
        self._remember(restart=False)

    def _switch(self, verb: str, is_done: Callable[[Json], bool]) -> None:
        self._cluster.send(f"mgr module {verb}", module="dashboard")
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            if is_done(self._cluster.read("mgr dump")):
                return
            time.sleep(0.5)
        raise Failure(
            f"the dashboard was not back within {_PATIENCE} s; see `ceph health detail` and the managers' logs"
        )

    def _login(self) -> Iterator[Change]:
        users = json.loads(self._keys.get(f"{_PREFIX}accessdb_v2", "{}")).get("users", {})
        name = self._wanted["user"]
        password = self._wanted["password"]
        user = users.get(name)
        ours = self._note.get("users", [])
        if not user:
            yield Change(f"create the user {name}", partial(self._create, name, password))
        else:
            if not _is_hash_of(user["password"] or "", password):
                # A user that we did not make loses the password that it has.
                line = f"set the password of {name}" if name in ours else f"- the password that {name} has now"
                yield Change(line, partial(self._set_password, name, password))
            if _ROLE not in user["roles"]:
                add = partial(self._cluster.send, "dashboard ac-user-add-roles", username=name, roles=[_ROLE])
                yield Change(f"make {name} an administrator", add)
            if not user["enabled"]:
                yield Change(f"enable {name}", partial(self._cluster.send, "dashboard ac-user-enable", username=name))
        for former in (it for it in ours if it != name and it in users):
            yield Change(f"- the user {former}", partial(self._delete, former))

    def _claim(self, name: str) -> None:
        self._remember(users=sorted({*self._note.get("users", []), name}))

    def _create(self, name: str, password: str) -> None:
        self._claim(name)
        self._cluster.send("dashboard ac-user-create", password, username=name, rolename=_ROLE, force_password=True)

    def _set_password(self, name: str, password: str) -> None:
        self._claim(name)
        self._cluster.send("dashboard ac-user-set-password", password, username=name, force_password=True)

    def _delete(self, name: str) -> None:
        self._cluster.send("dashboard ac-user-delete", username=name)
        self._remember(users=[it for it in self._note["users"] if it != name])


def _is_hash_of(hashed: str, password: str) -> bool:
    """By the system's bcrypt, as a monitor's host may lack Python's."""
    crypt = ctypes.CDLL("libcrypt.so.1").crypt_rn
    crypt.restype = ctypes.c_char_p
    return bool(crypt(password.encode(), hashed.encode(), ctypes.create_string_buffer(_ROOM), _ROOM) == hashed.encode())


def main() -> None:
    try:
        for change in list(Dashboard(Cluster(), json.load(sys.stdin)).changes()):
            print(change.line, flush=True)
            if sys.argv[1] == "apply":
                change.make()
    except (Failure, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

"""Creating and starting a host's monitor and manager. Each one's folder is renamed into place once it is whole."""

from __future__ import annotations

import os
from typing import Any

from moorage.ceph.remote.cephx import AES, type_of_key
from moorage.ceph.remote.layout import folder_of, fresh_folder, remove_folder, require_member, write_private
from moorage.ceph.remote.session import Session, bracketed
from moorage.ceph.remote.units import start_unit, unit_of
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import draft_of, sync_folder
from moorage.hosts.remote.programs import run

_MGR_CAPS = ["mon", "allow profile mgr", "osd", "allow *", "mds", "allow *"]
_ADMIN_CAPS = "".join(f'\tcaps {service} = "allow *"\n' for service in ("mon", "mgr", "osd", "mds"))


def start(context: Context, fsid: str, kind: str) -> bool:
    require_member(context, fsid)
    return start_unit(unit_of(kind, context.host))


def found_monitor(context: Context, fsid: str, founders: dict[str, str], mon_key: str, admin_key: str) -> bool:
    """Create one of a new cluster's initial monitors. `founders` has the addresses of all of them, by name."""
    require_member(context, fsid)
    keyring = f'[mon.]\n\tkey = {mon_key}\n\tcaps mon = "allow *"\n[client.admin]\n\tkey = {admin_key}\n{_ADMIN_CAPS}'
    words = ["monmaptool", "--create", "--fsid", fsid, *_cipher_options(admin_key)]
    for name, address in sorted(founders.items()):
        words += ["--addv", name, _listeners(address)]
    seeds = _seeds(context)
    run([*words, f"{seeds}/monmap"], user="ceph", cwd="/")
    return _make_monitor(context, seeds, keyring.encode())


def _cipher_options(key: str) -> list[str]:
    """The options of monmaptool that keep an aes key valid, on a build that has aes256k before its version says so."""
    if type_of_key(key) != AES or "--auth-allowed-ciphers" not in run(["monmaptool", "--help"], check=False).output:
        return []
    return ["--auth-allowed-ciphers=aes,aes256k", "--auth-preferred-cipher=aes", "--auth-service-cipher=aes"]


def join_monitor(context: Context, access: dict[str, Any], address: str) -> bool:
    """Add a monitor to a running cluster. It gets the cluster's own monmap, so it can never form another."""
    require_member(context, access["fsid"])
    with Session(access) as session:
        monmap = session.send("mon getmap")
        keyring = session.send("auth get", entity="mon.")
    seeds = _seeds(context)
    write_private(f"{seeds}/monmap", monmap)
    run(["monmaptool", "--rm", context.host, f"{seeds}/monmap"], user="ceph", cwd="/", check=False)
    run(["monmaptool", "--addv", context.host, _listeners(address), f"{seeds}/monmap"], user="ceph", cwd="/")
    return _make_monitor(context, seeds, keyring)


def _listeners(address: str) -> str:
    return f"[v2:{bracketed(address)}:3300,v1:{bracketed(address)}:6789]"


def _seeds(context: Context) -> str:
    seeds = draft_of(folder_of("mon", context.host))
    fresh_folder(seeds)
    return seeds


def _make_monitor(context: Context, seeds: str, keyring: bytes) -> bool:
    folder = folder_of("mon", context.host)
    made = not os.path.isdir(folder)
    try:
        if made:
            write_private(f"{seeds}/keyring", keyring)
            fresh_folder(f"{seeds}/data")
            files = ["--monmap", f"{seeds}/monmap", "--keyring", f"{seeds}/keyring", "--mon-data", f"{seeds}/data"]
            run(["ceph-mon", "--mkfs", "--id", context.host, *files], user="ceph", cwd="/")
            _settle(f"{seeds}/data", folder)
    finally:
        remove_folder(seeds)
    return start_unit(unit_of("mon", context.host)) or made


def make_manager(context: Context, access: dict[str, Any]) -> bool:
    require_member(context, access["fsid"])
    folder = folder_of("mgr", context.host)
    made = not os.path.isdir(folder)
    if made:
        with Session(access) as session:
            keyring = session.send("auth get-or-create", entity=f"mgr.{context.host}", caps=_MGR_CAPS)
        fresh_folder(draft_of(folder))
        write_private(f"{draft_of(folder)}/keyring", keyring)
        _settle(draft_of(folder), folder)
    return start_unit(unit_of("mgr", context.host)) or made


def _settle(draft: str, folder: str) -> None:
    run(["sync", "--file-system", draft])
    os.rename(draft, folder)
    sync_folder(os.path.dirname(folder))

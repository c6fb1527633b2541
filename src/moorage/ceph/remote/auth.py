"""Looking at the keys that the monitors hold, and changing them."""

from __future__ import annotations

import errno
import json
from typing import Any, Collection

from moorage.ceph.remote.cephx import AES, ciphers_in, digest, keys_in, new_key, preferred_type, type_of_key, with_key
from moorage.ceph.remote.session import Refused, Session, blaming
from moorage.hosts.remote.context import Context

ADMIN = "client.admin"
MONITORS = "mon."
_OTHERS_OWN = (MONITORS, "osd.", "client.bootstrap-", "client.osd-lockbox.")


def seen(
    session: Session,
    monmap: dict[str, Any],
    clients: Collection[str],
    every_key: bool,
    service_entities: Collection[str],
) -> dict[str, Any]:
    """The keys of managers, and of the entities that start as one of `service_entities` does.

    `every_key` adds those of OSDs, monitors and bootstrapping.
    """
    entries = {entry["entity"]: entry for entry in session.read("auth ls")["auth_dump"]}
    ciphers = ciphers_in(monmap)
    keys = {entity: entry["key"] for entity, entry in entries.items()}
    if ciphers:
        # Until its first rotation, the monitors' key is not listed.
        keys.update(_keyring(session, MONITORS))
    daemons = ("mgr.", *service_entities)
    shown = daemons + _OTHERS_OWN if every_key else daemons
    named = {name: entries.get(f"client.{name}") for name in clients}
    return {
        "ciphers": ciphers,
        "aes_entities": sorted(entity for entity, key in keys.items() if ciphers and type_of_key(key) == AES),
        "keys": {entity: key for entity, key in keys.items() if entity.startswith(shown)},
        "pending_keys": keys_in(session.send("auth export").decode(errors="replace"), pending=True),
        "caps": {entity: entry["caps"] for entity, entry in entries.items() if entity.startswith(daemons)},
        "admin_digest": digest(keys[ADMIN]),
        "clients": {name: {"key": entry["key"], "caps": entry["caps"]} for name, entry in named.items() if entry},
        "bootstrap_keys": {
            kind: keys[f"client.bootstrap-{kind}"] for kind in ("mgr", "osd") if f"client.bootstrap-{kind}" in keys
        },
    }


def _keyring(session: Session, entity: str) -> dict[str, str]:
    return keys_in(session.send("auth get", entity=entity).decode(errors="replace"))


def set_client(context: Context, access: dict[str, Any], entity: str, key: str, caps: dict[str, str], at: str) -> bool:
    words = [word for pair in caps.items() for word in pair]
    lines = (f"\tcaps {service} = {json.dumps(text, ensure_ascii=False)}\n" for service, text in caps.items())
    with Session(access) as session, blaming(at):
        try:
            session.send("auth caps", entity=entity, caps=words)
        except Refused as refused:
            if refused.number != errno.ENOENT:
                raise
            session.send("auth add", f"[{entity}]\n\tkey = {key}\n", entity=entity, caps=words)
        keyring = session.send("auth get", entity=entity).decode(errors="replace")
        if key not in (keys_in(keyring)[entity], keys_in(keyring, pending=True).get(entity)):
            session.send("auth import", f"[{entity}]\n\tkey = {key}\n{''.join(lines)}")
    return True


def replace_key(context: Context, access: dict[str, Any], entity: str, key: str) -> bool:
    """Give an entity another key. The old one stops working at once."""
    with Session(access) as session:
        _import(session, entity, key)
    return True


def _import(session: Session, entity: str, key: str) -> None:
    keyring = session.send("auth get", entity=entity).decode(errors="replace")
    session.send("auth import", with_key(keyring, entity, key))


def renew(context: Context, access: dict[str, Any], old: dict[str, str], overlap: bool) -> bool:
    """Give each entity that still has the key with this digest a new one. With `overlap`, as its pending key."""
    with Session(access) as session:
        key_type = preferred_type(session)
        for entity, before in old.items():
            if digest(_keyring(session, entity)[entity]) != before:
                continue
            if entity == MONITORS:
                session.send("auth rotate", entity=entity)
            elif overlap:
                session.send("auth get-or-create-pending", entity=entity)
            else:
                _import(session, entity, new_key(key_type))
    return True


def commit(context: Context, access: dict[str, Any], entities: list[str]) -> bool:
    """End the old keys. Ceph does that by itself once a pending key has been used."""
    with Session(access) as session:
        for entity in entities:
            if keys_in(session.send("auth get", entity=entity).decode(errors="replace"), pending=True):
                session.send("auth commit-pending", entity=entity)
    return True


def disallow_aes(context: Context, access: dict[str, Any]) -> bool:
    """Disallow aes keys, if no entity has one at this moment.

    Every client then runs software that fetches new tickets by itself, so the old service keys are wiped too.
    """
    with Session(access) as session:
        if seen(session, session.read("mon dump"), (), False, ())["aes_entities"]:
            return False
        session.send("auth wipe-rotating-service-keys")
        session.send("mon set", name="auth_allowed_ciphers", value="aes256k")
    return True

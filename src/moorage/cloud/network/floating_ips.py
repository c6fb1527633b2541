"""Floating IPs, from neutron or from nova."""

import builtins
import contextlib
import ipaddress
import os
import random
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import refusal, suggest
from moorage.cloud import deadline, marks
from moorage.cloud.core.collection import Collection, Diff, collection_of, outcome, without
from moorage.cloud.core.records import Change, Raw, Resource, Result, boolean
from moorage.cloud.core.resource_api import Fields, ResourceApi, ip, reference
from moorage.cloud.errors import CloudError, Conflict, Failed, Forbidden, NotFound, NotOffered, Rejected
from moorage.cloud.network.common import NOVA_PROXY, narrowed, source
from moorage.cloud.network.networks import Networks, Port, Ports
from moorage.cloud.server_record import Server


class FloatingIP(Resource, frozen=True, kw_only=True):
    """A floating IP.

    Its `name` is what neutron calls the description. Nova's have no name, no mark and no `port_id`.
    """

    address: str = ""
    pool: str = ""
    server_id: str | None = None
    port_id: str | None = None
    fixed_ip: str | None = None
    updated_at: datetime | None = None
    revision: int | None = None
    tags: tuple[str, ...] = ()


_CLAIM = "moorage-claim-"
_CLAIM_SECONDS = 300
_CLAIM_TRIES = 4
_INPUTS = {"pool": reference, "server": reference, "port": reference, "reuse": boolean}
_NEUTRON = {"address": "floating_ip_address", "fixed_ip": "fixed_ip_address", "revision": "revision_number"}


class FloatingIPs(Collection[FloatingIP]):
    """One is named by its address too. `reuse=True` takes a free one of the project's before it allocates."""

    _declared = ResourceApi(
        FloatingIP, "floating IP", "network", "/floatingips", "floatingip", "floatingips",
        wire=_NEUTRON | {"pool": "floating_network_id", "server_id": "port_details.device_id"},
        derived={"tags": lambda raw: sorted(tag for tag in raw.get("tags") or () if not tag.startswith(_CLAIM))},
        canonical={"address": ip, "fixed_ip": ip},
        inputs=_INPUTS,
        fixed="address",
        editable="name server port tags",
        later="tags",
        lists="tags",
        required="",
        queries="address fixed_ip port_id project_id",
        marked_in="name",
        affects="servers",
        named={"pool": "networks", "server": "servers", "port": "ports"},
        quotas={"network.floatingip": ""},
    )  # fmt: skip
    _through_nova = ResourceApi(
        FloatingIP, "floating IP", "compute", "/os-floating-ips", "floating_ip", "floating_ips",
        version=NOVA_PROXY,
        wire={"address": "ip", "server_id": "instance_id"},
        inputs=_INPUTS,
        editable="server",
        required="",
        key="",
        queries="",
        affects="servers",
    )  # fmt: skip

    def attach(self, ref: str | FloatingIP, /, server: str | Server, *, dry_run: bool = False) -> Result[FloatingIP]:
        """Point it at a server, even if another has it now."""
        with self._transport.bounded():
            return outcome(*self._converge(self._owned(ref), {"server": server}, True, dry_run))

    def detach(self, ref: str | FloatingIP, /, *, dry_run: bool = False) -> Result[FloatingIP]:
        """Point it at nothing. It stays allocated, and no longer goes with its server."""
        with self._transport.bounded():
            record = self._owned(ref)
            diff = {"fixed_ip": Change(record.fixed_ip, None)} if record.fixed_ip else {}
            if dry_run or not diff:
                return outcome(record, diff)
            if self._source == "nova":
                self._nova_action(record, record.server_id or "", "removeFloatingIp")
            else:
                self._point(record, {"port_id": None}, marks.standalone(record.mark))
            return outcome(self.get(record), diff)

    def pools(self) -> builtins.list[str]:
        """The names of the networks that addresses can come from."""
        with self._transport.bounded():
            return sorted(self._pool_names().values())

    # Reading.

    @property
    def _source(self) -> str:
        return source(self, "floating_ip_source")

    @property
    def _api(self) -> ResourceApi[FloatingIP]:
        if self._source == "none":
            raise self._transport.not_offered("floating IPs")
        return self._declared if self._source == "neutron" else self._through_nova

    def _find(self, ref: str | FloatingIP, *, own: bool = False) -> FloatingIP | None:
        with contextlib.suppress(ValueError):
            return self._only(self._matching({"address": str(ipaddress.ip_address(str(ref)))}), "like that", own=own)
        return super()._find(ref, own=own)

    def _names(self) -> set[str]:
        return {name for record in self._matching({}) for name in (record.name, record.address) if name}

    def _records(self, raws: Sequence[Raw]) -> builtins.list[FloatingIP]:
        records = super()._records(raws)
        if self._source == "nova" or not records:
            return records
        records = [
            replace(record, mark=marks.kept(record.mark)) if forwards_ports(raw) else record
            for record, raw in zip(records, raws, strict=True)
        ]
        # An older neutron does not say whose port it is.
        unknown = [record.port_id for record in records if record.port_id and record.server_id is None]
        ports = self._cloud._of(Ports)._pages(narrowed("id", unknown)) if unknown else []
        devices = {port["id"]: port["device_id"] or None for port in ports}
        names = self._pool_names()
        return [
            replace(each, pool=names.get(each.pool, each.pool), server_id=each.server_id or devices.get(each.port_id))
            for each in records
        ]

    def _attached_to(self, fixed_ips: Sequence[str]) -> builtins.list[FloatingIP] | None:
        """The floating IPs that may point at these addresses, or None if the cloud will not say."""
        try:
            return self._records(
                self._pages(narrowed("fixed_ip_address", fixed_ips) if self._source == "neutron" else {})
            )
        except (NotOffered, Forbidden):
            return None

    def _through(self, router_id: str) -> builtins.list[FloatingIP]:
        return self._records(self._pages({"router_id": router_id})) if self._source == "neutron" else []

    def _pool_names(self) -> dict[str, str]:
        """The name of each pool, by the id or name that the API uses for it."""
        if self._source == "neutron":
            return {network.id: network.name for network in self._cloud._of(Networks)._all() if network.external}

        def fetch() -> dict[str, str]:
            pools = self._send("GET", "/os-floating-ip-pools").json()["floating_ip_pools"]
            return {pool["name"]: pool["name"] for pool in pools}

        return self._cloud._of(Networks)._cache.get("pools", self._age(60), fetch)

    def _pools(self, chosen: Any) -> builtins.list[str]:
        """The pools to try, the likeliest first."""
        pools = self._pool_names()
        if chosen := getattr(chosen, "id", chosen) or self._cloud._of(Networks)._topology().nat_source:
            if named := [key for key, name in pools.items() if chosen in (key, name)]:
                return named
            raise NotFound(
                f"cloud {self._cloud.name} has no pool of floating IPs '{chosen}'; {suggest(chosen, pools.values())}"
            )
        if not pools:
            raise self._transport.not_offered("floating IPs: it has no external network")
        return sorted(pools, key=pools.__getitem__)

    def _is_from(self, record: FloatingIP, pool: Any) -> bool:
        names = self._pool_names()
        return any(record.pool in (key, names[key]) for key in self._pools(pool))

    # Creating.

    def _wanted(self, name: str | None, fields: Any) -> Fields:
        with contextlib.suppress(ValueError):
            # A name that is an address would never be found as a name.
            name, fields = None, {**fields, "address": ip(str(name))}
        if self._source == "nova" and (name or fields.get("port") or fields.get("address")):
            raise self._transport.not_offered("a floating IP with a name, a port or a chosen address: nova has none")
        return super()._wanted(name, fields)

    def _key(self, wanted: Fields) -> Fields:
        for name in ("name", "address"):
            if wanted.get(name):
                return {name: wanted[name]}
        if "server" in wanted:
            return {"server_id": collection_of(self._cloud, Server)._owned(wanted["server"]).id}
        if "port" in wanted:
            return {"port_id": self._cloud._of(Ports)._owned(wanted["port"]).id}
        raise refusal("these arguments do not identify a floating IP", "give its name, address, server or port")

    def _complete(self, wanted: Fields) -> Fields:
        return {**wanted, "_pools": self._pools(wanted.get("pool")), "_target": self._target(wanted)}

    def _target(self, wanted: Fields) -> Raw:
        if "port" in wanted:
            return port_target([self._cloud._of(Ports)._owned(wanted["port"])], "")
        return (
            self._target_on(collection_of(self._cloud, Server)._owned(wanted["server"])) if "server" in wanted else {}
        )

    def _target_on(self, server: Server, fixed: str = "") -> Raw:
        """The fields that point a floating IP at a server.

        Unless `fixed` is given, its address is the one on the network that the settings name, or else its first.
        """
        if ":" in (fixed := fixed or server.private_ip or server.public_ip) or not fixed:
            raise Conflict(
                f"cloud {self._cloud.name}: server '{server.name}' has no IPv4 address for a floating IP to point at"
            )
        if self._source == "nova":
            return {"server_id": server.id, "fixed_address": fixed}
        return port_target(self._cloud._of(Ports)._matching({"device_id": server.id}), fixed)

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> FloatingIP:
        mark = mark or marks.new(self._cloud.owner)
        if wanted.get("reuse") and (reused := self._reuse(wanted, mark)):
            return self._after_create(reused, wanted)
        record = self._allocate_from_any(wanted, mark)
        with self._undoing(record):
            return self._after_create(record, wanted)

    def _allocate_from_any(self, wanted: Fields, mark: str) -> FloatingIP:
        *others, last = wanted["_pools"]
        # Only the router knows which pool it reaches, and it may not be ours to read.
        for pool in others:
            with contextlib.suppress(NotFound, Rejected, Conflict):
                return self._allocate(wanted, pool, mark)
        return self._allocate(wanted, last, mark)

    def _allocate(self, wanted: Fields, pool: str, mark: str) -> FloatingIP:
        target = wanted["_target"]
        if self._source == "nova":
            # With no mark, a lost reply can be made good only if we allocate one at a time.
            with self._locks.take("allocate", "another thread's floating IP"):
                record = self._post({}, mark, lambda: self._allocated({"pool": pool}))
            with self._undoing(record):
                wanted.get("_note", lambda record: None)(record)
                return self._claim(record, target, mark) if target else record
        # Allocated and attached in one request, so a refusal leaves nothing.
        body = {
            "floating_network_id": pool,
            "description": marks.into_description(wanted.get("name", ""), mark),
            **target,
        }
        if "address" in wanted:
            body["floating_ip_address"] = wanted["address"]
        try:
            return self._post({}, mark, lambda: self._allocated({"floatingip": body}))
        except NotFound as error:
            error.message += "; connect the subnet to a router whose gateway is that network"
            raise

    def _allocated(self, body: Raw) -> FloatingIP:
        return self._records([self._unwrap(self._send("POST", self._api.path, json=body))])[0]

    def _reuse(self, wanted: Fields, mark: str) -> FloatingIP | None:
        pools = {self._pool_names()[pool] for pool in wanted["_pools"]}
        with self._locks.take("allocate", "another thread's floating IP"):
            for record in self._matching({"address": wanted["address"]} if "address" in wanted else {}):
                if record.fixed_ip or record.name or record.pool not in pools or not self._is_own(record):
                    continue
                # Someone else's address, or one that its user kept, gets no new mark, so it is never released.
                ours = marks.belongs_to(record.mark, self._cloud.owner) and not marks.is_kept(record.mark)
                with contextlib.suppress(Conflict, NotFound), self._locked(record) as free:
                    named = replace(free, name=wanted.get("name", ""))
                    return self._claim(named, wanted["_target"], mark if ours else record.mark)
        return None

    @contextlib.contextmanager
    def _locked(self, record: FloatingIP) -> Iterator[FloatingIP]:
        """Keep other processes off a free address, or raise Conflict.

        If-Match is not enough: when two updates collide, neutron repeats one without its condition. So each process
        adds a tag and then reads the tags. Of two that overlap, at least one sees the other's, and steps back.
        """
        if self._source == "nova":
            yield record
            return
        for _ in range(_CLAIM_TRIES):
            tag = f"{_CLAIM}{self._transport.now() + _CLAIM_SECONDS:.0f}-{os.urandom(4).hex()}"
            try:
                with contextlib.suppress(NotFound, Forbidden):
                    self._send("PUT", f"{self._item(record)}/tags/{tag}")
                raw = self._unwrap(self._send("GET", self._item(record)))
                if (now := self._records([raw])[0]).fixed_ip or now.name or forwards_ports(raw):
                    break
                if not any(_is_claim(each, self._transport.now()) for each in raw.get("tags", ()) if each != tag):
                    yield now
                    return
            finally:
                with contextlib.suppress(CloudError):
                    self._send("DELETE", f"{self._item(record)}/tags/{tag}")
            deadline.pause(random.uniform(0.1, 1), f"floating IP {record.address}")
        raise Conflict(f"cloud {self._cloud.name}: floating IP {record.address} was taken by another process")

    # Attaching.

    def _claim(self, record: FloatingIP, target: Raw, mark: str) -> FloatingIP:
        """Attach one that was free when it was read, and raise Conflict if someone was quicker."""
        if self._source == "neutron":
            try:
                return self._point(record, target, mark, {"If-Match": f"revision_number={record.revision}"})
            except Conflict:
                # Our own first try, whose reply was lost, also spoils the revision.
                if target and (now := self.get(record)).port_id == target["port_id"]:
                    return now
                raise
        if not target:
            return record
        self._nova_action(record, target["server_id"], "addFloatingIp", fixed_address=target["fixed_address"])
        if (now := self.get(record)).server_id != target["server_id"]:
            raise Conflict(f"cloud {self._cloud.name}: floating IP {now.address} was taken by another server")
        return now

    def _point(self, record: FloatingIP, target: Raw, mark: str, headers: Any = None) -> FloatingIP:
        body = {"floatingip": {**target, "description": marks.into_description(record.name, mark)}}
        headers = None if record.revision is None else headers
        return self._records([self._unwrap(self._send("PUT", self._item(record), json=body, headers=headers))])[0]

    def _nova_action(self, record: FloatingIP, server_id: str, action: str, **arguments: str) -> None:
        def send() -> None:
            self._send("POST", f"/servers/{server_id}/action", json={action: {"address": record.address, **arguments}})

        self._act(record, send, lambda now: now.server_id != record.server_id)

    def _diff(self, record: FloatingIP, wanted: Fields) -> Diff:
        if wanted.get("pool") and not self._is_from(record, wanted["pool"]):
            message = f"floating IP {record.address} is from the pool {record.pool}, which cannot be changed"
            raise refusal(message, "leave the pool out, or delete the address first")
        diff = dict(super()._diff(record, wanted))
        for name, collection in (("server", collection_of(self._cloud, Server)), ("port", self._cloud._of(Ports))):
            if name in wanted and (new := collection._owned(wanted[name]).id) != (old := getattr(record, f"{name}_id")):
                diff[name] = Change(old, new)
        return diff

    def _apply(self, record: FloatingIP, diff: Diff) -> None:
        if "tags" in diff:
            super()._apply(record, {"tags": diff["tags"]})
        if not (wanted := {name: change.new for name, change in without(diff, "tags").items()}):
            return
        target = self._target(wanted)
        if self._source == "neutron":
            if not target and record.port_id:
                # Neutron chooses the fixed address anew at each update, and refuses to if the port has several.
                target = {"port_id": record.port_id, "fixed_ip_address": record.fixed_ip}
            self._point(replace(record, name=wanted.get("name", record.name)), target, marks.standalone(record.mark))
        else:
            self._claim(record, target, "")


def forwards_ports(raw: Raw) -> bool:
    """Whether the address has port forwardings, and so is in use although it points at no port."""
    return bool(raw.get("router_id") and not raw.get("port_id"))


def _is_claim(tag: str, now: float) -> bool:
    """Whether the tag is a process's claim on an address that has not lapsed.

    Claims lapse in case their process dies.
    """
    until = tag.removeprefix(_CLAIM).partition("-")[0]
    return tag.startswith(_CLAIM) and until.isdecimal() and int(until) > now


def port_target(ports: Sequence[Port], fixed_ip: str) -> Raw:
    for port in ports:
        for fixed in port.fixed_ips:
            if fixed.ip_address == fixed_ip or (not fixed_ip and ":" not in fixed.ip_address):
                return {"port_id": port.id, "fixed_ip_address": fixed.ip_address}
    raise Failed(f"no port has {fixed_ip or 'an IPv4 address'}, for a floating IP to point at")

"""Octavia's load balancers, with their listeners, pools and health monitors."""

import builtins
import contextlib
import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import refusal
from moorage.cloud import deadline
from moorage.cloud.connection.wire import Reply
from moorage.cloud.core.collection import Collection, Diff, outcome, parts_diff, without
from moorage.cloud.core.records import Change, R, Raw, Resource, Result, Value
from moorage.cloud.core.resource_api import Fields, ResourceApi, ip, one_of, positive, segment
from moorage.cloud.errors import Ambiguous, Conflict, NotFound


class Balancing(Resource, frozen=True, kw_only=True):
    """A load balancer, or a part of one.

    `status` is how far the cloud has got with it, and `health` whether it works.
    """

    description: str = ""
    health: str = ""
    enabled: bool = True
    tags: tuple[str, ...] = ()


class LoadBalancer(Balancing, frozen=True, kw_only=True):
    address: str = ""
    subnet_id: str = ""
    port_id: str = ""
    provider: str = ""


class Listener(Balancing, frozen=True, kw_only=True):
    load_balancer_id: str = ""
    protocol: str = ""
    port: int = 0


class Member(Value, frozen=True):
    address: str
    port: int
    weight: int = 1


class Pool(Balancing, frozen=True, kw_only=True):
    listener_id: str = ""
    protocol: str = ""
    algorithm: str = ""
    members: tuple[Member, ...] = ()
    health_monitor_id: str | None = None


class HealthMonitor(Resource, frozen=True, kw_only=True):
    """A pool's check of its members, every `delay` seconds.

    A member counts as up after `max_retries` good answers in a row, and as down after `max_retries_down` bad ones.
    """

    health: str = ""
    enabled: bool = True
    tags: tuple[str, ...] = ()
    pool_id: str = ""
    type: str = ""
    delay: int = 0
    reply_timeout: int = 0
    max_retries: int = 0
    max_retries_down: int = 0
    http_method: str = ""
    url_path: str = ""
    expected_codes: str = ""


def _octavia(
    record: Any, noun: str, one: str, wire: dict[str, str], editable: str = "", **rest: Any
) -> ResourceApi[Any]:
    wire = {"status": "provisioning_status", "health": "operating_status", "enabled": "admin_state_up", **wire}
    described = "description" if issubclass(record, Balancing) else ""
    rest |= {"marked_in": described, "ready": "ACTIVE", "failed": "ERROR", "gone": "DELETED"}
    rest["derived"] = {"tags": lambda raw: sorted(raw.get("tags") or ()), **rest.get("derived", {})}
    editable = f"name {described} enabled tags {editable}"
    return ResourceApi(
        record, noun, "load-balancer", f"/lbaas/{one}s", one, f"{one}s", wire=wire, editable=editable, **rest
    )


def _first(key: str) -> Any:
    return lambda raw: next((each["id"] for each in raw.get(key) or ()), None)


class _Octavia(Collection[R]):
    def _send(self, method: str, path: str, **options: Any) -> Reply:
        """Send a request, and repeat it while the load balancer is busy.

        It takes one change at a time, to itself or to any part.
        """
        while True:
            try:
                return super()._send(method, path, **options)
            except Conflict as error:
                if not self._will_pass(error):
                    raise
                deadline.pause(min(self._cloud._poll_interval, 1), f"a load balancer to take changes ({error})")

    def _will_pass(self, conflict: Conflict) -> bool:
        """Whether waiting can end the conflict. Octavia also calls a load balancer immutable when it has failed."""
        if not (immutable := re.search(r"(\S+) is immutable", conflict.message)):
            return "Invalid state PENDING_" in conflict.message
        if f"Pool {immutable[1]}" in conflict.message:
            busy: Balancing | None = self._cloud._of(Pools)._by_id(immutable[1])
        else:
            busy = self._cloud._of(LoadBalancers)._by_id(immutable[1])
        if busy and busy.status == "ERROR":
            conflict.message += "; it is in state ERROR, so delete it or have it failed over"
            return False
        return True


class LoadBalancers(_Octavia[LoadBalancer]):
    """Deleting one deletes its listeners, pools and health monitors."""

    _declared = _octavia(
        LoadBalancer,
        "load balancer",
        "loadbalancer",
        {"address": "vip_address", "subnet_id": "vip_subnet_id", "port_id": "vip_port_id"},
        refs={"subnet": "subnets"},
        canonical={"address": ip},
        fixed="address subnet_id provider",
        required="name subnet_id",
        affects="listeners pools health_monitors",
    )

    def _deleted_with(self, record: LoadBalancer) -> Diff:
        def its(collection: Collection[Any]) -> builtins.list[Any]:
            raws = collection._pages({})
            return collection._records([raw for raw in raws if _first("loadbalancers")(raw) == record.id])

        pools = its(self._cloud._of(Pools))
        monitors = self._cloud._of(HealthMonitors)._of_pools(pools)
        return parts_diff(listeners=its(self._cloud._of(Listeners)), pools=pools, health_monitors=monitors)

    def _request_removal(self, record: LoadBalancer) -> None:
        with contextlib.suppress(NotFound):
            self._send("DELETE", self._item(record), query={"cascade": "true"})


class Listeners(_Octavia[Listener]):
    _declared = _octavia(
        Listener,
        "listener",
        "listener",
        {"port": "protocol_port", "load_balancer_id": "loadbalancer_id"},
        derived={"load_balancer_id": _first("loadbalancers")},
        refs={"load_balancer": "load_balancers"},
        canonical={"protocol": str.upper},
        fixed="load_balancer_id protocol port",
        required="name load_balancer_id protocol port",
        holds="service",
    )


class Pools(_Octavia[Pool]):
    """`members` are all of its members. `set_member` and `remove_member` leave the others alone."""

    _declared = _octavia(
        Pool,
        "pool",
        "pool",
        {"algorithm": "lb_algorithm", "health_monitor_id": "healthmonitor_id"},
        "algorithm members",
        derived={"listener_id": _first("listeners"), "members": lambda raw: None},
        refs={"listener": "listeners"},
        canonical={
            "protocol": str.upper,
            "algorithm": one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
        },
        fixed="listener_id protocol",
        required="name listener_id protocol",
        later="members",
        holds="service",
        guarded={"members": "all"},
        affects="health_monitors",
    )

    def set_member(
        self,
        ref: str | Pool,
        /,
        name: str,
        *,
        address: str,
        port: int,
        weight: int | None = None,
        dry_run: bool = False,
    ) -> Result[Pool]:
        """Give it a member of that name, or correct the one that it has."""
        with self._transport.bounded():
            pool = self._owned(ref)
            stored = self._named(pool, name)
            old = stored and _member(stored)
            asked = {"address": address, "port": port, "weight": old.weight if old and weight is None else weight}
            (new,) = self._wanted(None, {"members": [asked]})["members"]
            if old == new or dry_run:
                return outcome(pool, {} if old == new else {name: Change(old, new)})
            if stored and old == replace(new, weight=stored["weight"]):
                self._send("PUT", self._member_path(pool, stored), json={"member": {"weight": new.weight}})
            else:
                # An address cannot be edited. The new member comes first, so that the pool is never short of one.
                path = f"{self._item(pool)}/members"
                body = {"member": {"name": name, **_raw_member(new)}}
                self._act(pool, lambda: self._send("POST", path, json=body), lambda now: new in now.members)
                if stored:
                    self._drop(pool, stored)
            return outcome(self._settled(self.get(pool)), {name: Change(old, new)})

    def remove_member(self, ref: str | Pool, /, name: str, *, dry_run: bool = False) -> Result[Pool]:
        """Take out the member of that name, if it has one."""
        with self._transport.bounded():
            if (stored := self._named(pool := self._owned(ref), name)) is None:
                return outcome(pool, {})
            if not dry_run:
                self._drop(pool, stored)
                pool = self._until(pool, lambda now: _member(stored) not in now.members, "to lose a member")
            return outcome(pool, {name: Change(_member(stored), None)})

    def _named(self, pool: Pool, name: str) -> Raw | None:
        if not name:
            raise refusal("a member needs a name", "give one")
        named = [raw for raw in self._pages({}, f"{self._item(pool)}/members", "members") if raw["name"] == name]
        if len(named) > 1:
            raise Ambiguous(f"{self._about(pool)} has more than one member named '{name}'; give it its `members`")
        return next(iter(named), None)

    def _member_path(self, pool: Pool, stored: Raw) -> str:
        return f"{self._item(pool)}/members/{segment(stored['id'])}"

    def _drop(self, pool: Pool, stored: Raw) -> None:
        with contextlib.suppress(NotFound):
            self._send("DELETE", self._member_path(pool, stored))

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body({"algorithm": "ROUND_ROBIN", **wanted}, mark)

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Pool]:
        pools = zip(super()._records(raws), raws, strict=True)
        return [replace(pool, members=self._members(pool)) if raw.get("members") else pool for pool, raw in pools]

    def _members(self, pool: Pool) -> tuple[Member, ...]:
        with contextlib.suppress(NotFound), self._parsing():
            return tuple(map(_member, self._pages({}, f"{self._item(pool)}/members", "members")))
        return ()

    def _deleted_with(self, record: Pool) -> Diff:
        return parts_diff(health_monitors=self._cloud._of(HealthMonitors)._of_pools([record]))

    def _apply(self, record: Pool, diff: Diff) -> None:
        super()._apply(record, without(diff, "members"))
        if change := diff.get("members"):
            self._send("PUT", f"{self._item(record)}/members", json={"members": [*map(_raw_member, change.new)]})


class HealthMonitors(_Octavia[HealthMonitor]):
    """A pool has at most one. Unless told otherwise, a new one asks every 10 s, waits 5 s, and counts to three."""

    _declared = _octavia(
        HealthMonitor,
        "health monitor",
        "healthmonitor",
        {"reply_timeout": "timeout"},
        "delay reply_timeout max_retries max_retries_down http_method url_path expected_codes",
        derived={"pool_id": _first("pools")},
        refs={"pool": "pools"},
        canonical={"type": str.upper, "http_method": str.upper, "delay": positive, "reply_timeout": positive},
        fixed="pool_id type",
        required="name pool_id type",
        affects="pools",
        holds="service",
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        delay: int = wanted.get("delay") or max(10, wanted.get("reply_timeout", 0))
        return super()._body({"delay": delay, "reply_timeout": min(5, delay), "max_retries": 3, **wanted}, mark)

    def _of_pools(self, pools: Sequence[Pool]) -> builtins.list[HealthMonitor]:
        found = (self._by_id(pool.health_monitor_id) for pool in pools if pool.health_monitor_id)
        return [monitor for monitor in found if monitor]


def _member(raw: Raw) -> Member:
    return Member(raw["address"], raw["protocol_port"], raw["weight"])


def _raw_member(member: Member) -> Raw:
    return {"address": member.address, "protocol_port": member.port, "weight": member.weight}

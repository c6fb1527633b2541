"""Servers."""

import builtins
import contextlib
import re
from collections.abc import Hashable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal
from moorage.cloud import marks
from moorage.cloud.compute import create_request, server_checks, server_reading
from moorage.cloud.compute.create_request import INPUTS, CreateRequest
from moorage.cloud.compute.flavors import Flavors, is_enough
from moorage.cloud.compute.server_parts import Parts
from moorage.cloud.compute.server_reading import IMAGE_KEY, Floating, fixed_ips
from moorage.cloud.core.collection import Collection, Diff, outcome, undoing, without
from moorage.cloud.core.records import EMPTY, Change, Raw, Result
from moorage.cloud.core.resource_api import Fields, ResourceApi
from moorage.cloud.errors import Conflict, Failed, NotFound, Unavailable
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Networks
from moorage.cloud.network.security import SecurityGroups
from moorage.cloud.network.topology import Topology
from moorage.cloud.server_record import Server
from moorage.cloud.storage.image_record import NO_DIGEST, SHA256_KEY, Image, bind
from moorage.cloud.storage.images import Images
from moorage.cloud.storage.volumes import Volume, Volumes

_CLOCK_SLACK = 60
_CELLS_AGE = 10
_WAKING = {"PAUSED": "unpause", "SUSPENDED": "resume", "SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve"}


class Servers(Collection[Server]):
    """`ensure` renames nothing and rebuilds nothing: it resizes, and changes metadata, groups, volumes and address."""

    _declared = ResourceApi(
        Server, "server", "compute", "/servers", "server", "servers",
        listing="/servers/detail",
        inputs=INPUTS,
        maps={"metadata": "metadata"},
        lists="tags",
        fixed="zone config_drive",
        editable="name description metadata tags locked flavor security_groups volumes public_ip ip_pool reuse_ip",
        required="name flavor",
        marked_in="metadata",
        ready="ACTIVE SHUTOFF PAUSED SUSPENDED RESCUE SHELVED SHELVED_OFFLOADED VERIFY_RESIZE",
        failed="ERROR",
        gone="DELETED SOFT_DELETED",
        everyone={"all_tenants": 1},
        affects="ports floating_ips volumes",
        named={
            "image": "images", "flavor": "flavors", "keypair": "keypairs", "server_group": "server_groups",
            "security_groups": "security_groups", "networks": "networks", "networks.network": "networks",
            "ports": "ports", "boot_volume": "volumes", "volumes": "volumes", "volumes.type": "volume_types",
            "public_ip": "floating_ips", "ip_pool": "networks",
        },
        quotas={"compute.instances": "", "compute.cores": "vcpus", "compute.ram": "ram"},
    )  # fmt: skip

    def start(self, ref: str | Server, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Server]:
        """Have it run, whether it was stopped, paused, suspended or shelved."""
        return self._power(ref, "os-start", "ACTIVE", timeout, dry_run)

    def stop(self, ref: str | Server, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Server]:
        """Power it off, unless it is off."""
        return self._power(ref, "os-stop", "SHUTOFF", timeout, dry_run)

    def pause(self, ref: str | Server, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Server]:
        """Freeze it in memory, unless it is frozen."""
        return self._power(ref, "pause", "PAUSED", timeout, dry_run)

    def suspend(self, ref: str | Server, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Server]:
        """Save its memory to disk and halt it, unless that is done."""
        return self._power(ref, "suspend", "SUSPENDED", timeout, dry_run)

    def shelve(self, ref: str | Server, /, *, timeout: float | None = None, dry_run: bool = False) -> Result[Server]:
        """Stop it and let the cloud take it off its hypervisor, unless that is done."""
        return self._power(ref, "shelve", "SHELVED", timeout, dry_run)

    def lock(self, ref: str | Server, /, *, reason: str = "", dry_run: bool = False) -> Result[Server]:
        """Have nova refuse to delete, stop or change it, unless an administrator asks."""
        with self._transport.bounded():
            server = self._owned(ref)
            if reason and self._transport.version("compute") < (2, 73):
                raise self._transport.not_offered("reasons for locks")
            if server.locked and reason not in ("", server.lock_reason):
                raise Conflict(f"{self._about(server)} is locked already, not for that reason; unlock it first")
            if server.locked or dry_run:
                return outcome(server, self._api.diff(server, {"locked": True}))
            self._set_lock(server, True, reason)
            return outcome(self.get(server), {"locked": Change(False, True)})

    def unlock(self, ref: str | Server, /, *, dry_run: bool = False) -> Result[Server]:
        """Remove its lock, if it has one."""
        with self._transport.bounded():
            return outcome(*self._converge(self._owned(ref), {"locked": False}, True, dry_run))

    def reboot(self, ref: str | Server, /, *, hard: bool = False, timeout: float | None = None) -> Server:
        """Restart it: by asking its system, or if `hard` by cutting the power."""
        with self._transport.bounded(timeout):
            return self._do(self._owned(ref), "reboot", {"type": "HARD" if hard else "SOFT"})

    def rebuild(self, ref: str | Server, /, image: str | Image, *, timeout: float | None = None) -> Server:
        """Replace its disk's content with an image. Its id and addresses stay."""
        with self._transport.bounded(timeout):
            server = self._owned(ref)
            chosen = self._cloud._of(Images).get(image)
            server = self._do(server, "rebuild", {"imageRef": chosen.id})
            if chosen.name and chosen.name != server.image:
                self._apply_map(server, "metadata", Change({}, {IMAGE_KEY: chosen.name}))
            return self.get(server)

    def resize(
        self, ref: str | Server, /, flavor: Any, *, timeout: float | None = None, dry_run: bool = False
    ) -> Result[Server]:
        """Give it another flavor, unless it has that one, and confirm the change."""
        with self._transport.bounded(timeout):
            server = self._owned(ref)
            wanted = self._wanted(None, {"flavor": flavor})
            if server.status == "VERIFY_RESIZE" and not self._diff(server, wanted):
                # An earlier resize was cut off before its confirmation.
                now = server if dry_run else self.get(self._confirm_resize(server))
                return outcome(now, {"status": Change(server.status, "ACTIVE" if dry_run else now.status)})
            return outcome(*self._converge(server, wanted, True, dry_run))

    def snapshot(self, ref: str | Server, /, name: str, *, wait: bool = True, timeout: float | None = None) -> Image:
        """Make an image of its disk."""
        with self._transport.bounded(timeout):
            server = self._owned(ref)
            images = self._cloud._of(Images)
            mark = marks.new(self._cloud.owner)

            def submit() -> Image:
                # The image inherits the properties of the server's own, whose digest would be wrong for it.
                action = {"createImage": {"name": name, "metadata": {marks.KEY: mark, SHA256_KEY: NO_DIGEST}}}
                reply = self._send("POST", f"{self._item(server)}/action", json=action)
                return images.get((reply.json() or {}).get("image_id") or reply.headers["location"].rpartition("/")[2])

            image = images._post({"name": name}, mark, submit)
            with images._undoing(image):
                if wait:
                    image = images._settled(image)
                    self._until(server, self._is_settled, "to finish its snapshot")
                # Until then nova is still writing to the image.
                if image.status == "active":
                    bind(images, image, mark)
                    image = images.get(image)
                return image

    def console_log(self, ref: str | Server, /, *, lines: int | None = None) -> str:
        """What it has written to its console: all of it, or the last lines."""
        with self._transport.bounded():
            action = {"os-getConsoleOutput": {} if lines is None else {"length": lines}}
            path = f"{self._item(self.get(ref))}/action"
            reply = self._transport.request("compute", "POST", path, json=action, repeatable=True)
            with self._parsing():
                return str(reply.json()["output"] or "")

    def _power(
        self, ref: str | Server, action: str, status: str, timeout: float | None, dry_run: bool
    ) -> Result[Server]:
        with self._transport.bounded(timeout):
            before = self._settled(self._owned(ref))
            # A cloud may offload a shelved server at any time.
            if before.status.startswith(status):
                return outcome(before, {})
            action = _WAKING.get(before.status, action) if status == "ACTIVE" else action
            server = before if dry_run else self._do(before, action, None)
            if not server.status.startswith(status) and not dry_run:
                raise self._failure(server)
            return outcome(server, {"status": Change(before.status, status)})

    def _do(self, server: Server, action: str, arguments: Any) -> Server:
        self._action(server, action, arguments, lambda now: bool(now.task) or now.updated_at != server.updated_at)
        return self.get(self._until(server, self._is_settled, "to be ready"))

    def _set_lock(self, server: Server, locked: bool, reason: str = "") -> None:
        action = {"lock" if locked else "unlock": {"locked_reason": reason} if reason else None}
        self._send("POST", f"{self._item(server)}/action", json=action, repeatable=True)

    # Reading.

    def _query(self, wanted: Fields) -> Raw:
        # The filter is a regular expression in the database's own dialect, so only plain characters go as they are.
        query = {"name": f"^{re.sub(r'[^A-Za-z0-9_-]+', '.+', wanted['name'])}$"} if wanted.get("name") else {}
        return query | ({"status": wanted["status"]} if wanted.get("status") else {})

    def _matching(self, wanted: Fields, all_projects: bool = False) -> builtins.list[Server]:
        if not (found := super()._matching(wanted, all_projects)) and wanted.get("name"):
            self._check_cells()
        return found

    def _check_cells(self) -> None:
        """Raise if a cell of nova is down.

        Nova leaves its servers out of a filtered list, and shows them in a plain one without names.
        """

        def nameless() -> builtins.list[str]:
            with self._parsing():
                return [raw["id"] for raw in self._send("GET", "/servers").json()["servers"] if "name" not in raw]

        if self._transport.version("compute") >= (2, 69):
            self._refuse_nameless(self._cloud._discovered.get("nameless servers", _CELLS_AGE, nameless))

    def _refuse_nameless(self, ids: Sequence[str]) -> None:
        if ids:
            message = f"a part of cloud {self._cloud.name} is down, so it cannot say what these servers are"
            raise Unavailable(f"{message}: {listing(ids, 3)}; try again later")

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Server]:
        """The servers' records. However many there are, one request finds their floating addresses."""
        with self._parsing():
            fixed = [address for raw in raws for address in fixed_ips(raw)]
        attached = self._cloud._of(FloatingIPs)._attached_to(fixed) if fixed else None
        if attached is None:
            return self._quick_records(raws)
        floating: dict[str | None, builtins.list[tuple[str, str | None]]] = {}
        for each in attached:
            floating.setdefault(each.server_id, []).append((each.address, each.fixed_ip))
        return self._quick_records(raws, floating)

    def _quick_records(
        self, raws: Sequence[Raw], floating: Mapping[str | None, Floating] | None = None
    ) -> builtins.list[Server]:
        topology = self._cloud._of(Networks)._topology() if any(raw.get("addresses") for raw in raws) else Topology({})
        flavors: Mapping[str, Raw] = EMPTY
        if raws and self._transport.version("compute") < (2, 47):
            known = self._cloud._of(Flavors)._all()
            flavors = {f.id: {"original_name": f.name, "ram": f.ram, "vcpus": f.vcpus, "disk": f.disk} for f in known}
        read = server_reading.read
        with self._parsing():
            servers = [
                read(raw, topology, None if floating is None else floating.get(raw["id"], ()), flavors) for raw in raws
            ]
        return self._keep_json(servers, raws)

    def _recent(self, waited: float) -> Raw:
        since = datetime.fromtimestamp(self._transport.now() - waited - _CLOCK_SLACK, UTC)
        return {"changes-since": since.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def _is_idle(self, record: Server) -> bool:
        return not record.task and super()._is_idle(record)

    def _settled(self, record: Server) -> Server:
        return record if self._is_settled(record) else self.get(super()._settled(record))

    # Creating.

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        if wanted.get("tags") and self._transport.version("compute") < (2, 52):
            raise self._transport.not_offered("tags on new servers")
        return {**wanted, "_request": create_request.resolve(self._cloud, wanted)}

    def _size(self, wanted: Fields) -> Hashable:
        request: CreateRequest = wanted["_request"]
        return request.flavor.id

    def _amounts(self, wanted: Fields) -> Fields:
        request: CreateRequest | None = wanted.get("_request")
        return {"vcpus": request.flavor.vcpus, "ram": request.flavor.ram} if request else wanted

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> Server:
        request: CreateRequest = wanted["_request"]
        mark = marks.new(self._cloud.owner)
        volumes = self._cloud._of(Volumes)
        self._quota.check(self._size(wanted))
        if request.needs_floating_ip and not wanted.get("reuse_ip"):
            self._cloud._of(FloatingIPs)._quota.check()
        if not (wanted.get("keep_boot_volume") and isinstance(request.boot_volume, dict)):
            return self._boot(request, wanted, wait, mark)
        # This volume is not marked as a part, so it is not deleted with the server even if we are interrupted.
        kept = volumes._create(request.boot_volume, True)
        with undoing(f"volume '{kept.name}'", lambda: volumes._remove_when_free(kept)):
            return self._boot(request._replace(boot_volume=kept), wanted, wait, mark)

    def _boot(self, request: CreateRequest, wanted: Fields, wait: bool, mark: str) -> Server:
        parts = Parts(self._cloud, mark)
        address_first = (
            request.needs_floating_ip
            and not wait
            and len(request.nics) == 1
            and self._cloud._of(FloatingIPs)._source == "neutron"
        )
        has_parts = address_first or any(isinstance(volume, dict) for volume in (request.boot_volume, *request.volumes))
        with undoing(
            f"what was made for server '{wanted['name']}'", parts.remove_unused if has_parts else lambda: None
        ):
            request = parts.address_in_advance(request, wanted) if address_first else request
            boot = parts.volume(request.boot_volume) if request.boot_volume else None
            volumes = [parts.volume(volume) for volume in request.volumes]
            for volume in filter(None, (boot, *volumes)):
                self._cloud._of(Volumes)._note_use(volume, used=True)
            body = create_request.body(
                request, wanted, mark, boot, volumes, self._transport.version("compute") >= (2, 37)
            )

            def submit() -> Server:
                made = self._unwrap(self._send("POST", "/servers", json=body))
                return Server(id=made["id"], name=wanted["name"], status="BUILD", mark=mark)

            server = self._post(wanted, mark, submit)
        with self._undoing(server):
            # Nova takes no groups to mean `default`, which the server can leave only once it has its ports.
            ungrouped = wanted.get("security_groups") == () and any("port" not in nic for nic in request.nics or [{}])
            if not wait and not (request.needs_floating_ip or ungrouped or wanted.get("locked")):
                return self.get(server)
            server = self._until(server, self._is_settled, "to be ready")
            if ungrouped:
                server = self._converge(self.get(server), {"security_groups": ()}, True, dry_run=False)[0]
            if wanted.get("public_ip") and not address_first:
                server = parts.make_public(server, wanted)
            # The lock comes last, since it would keep a failed create from removing the server.
            if wanted.get("locked"):
                self._set_lock(server, True)
                server = replace(server, locked=True)
            return server

    def _remove_duplicate(self, duplicate: Server) -> None:
        # The duplicate's parts stay, since the server that is kept has the same mark, and so the same parts.
        super()._remove(duplicate, True)

    # Changing.

    def _diff(self, record: Server, wanted: Fields) -> Diff:
        cloud = self._cloud
        diff = dict(super()._diff(record, without(wanted, "zone", "config_drive")))
        self._check_image(record, wanted.get("image"))
        server_checks.check(cloud, record, wanted)
        self._check_boot_volume(record, wanted.get("boot_volume"))
        if (asked := wanted.get("flavor")) and not _has_flavor(record, asked):
            flavor = create_request.choose_flavor(cloud, asked)
            if flavor.name != record.flavor:
                diff["flavor"] = Change(record.flavor, flavor.name)
        if "security_groups" in wanted:
            names = tuple(
                sorted({cloud._of(SecurityGroups)._lookup(group).name for group in wanted["security_groups"]})
            )
            if names != record.security_groups:
                diff["security_groups"] = Change(record.security_groups, names)
        if missing := self._missing_volumes(record, wanted):
            names = tuple(each.name or each.id if isinstance(each, Volume) else each["name"] for each in missing)
            diff["volumes"] = Change((), names)
        if "public_ip" in wanted and not self._has_address(record, wanted):
            diff["public_ip"] = Change(record.public_ip, wanted["public_ip"])
        return diff

    def _check_image(self, server: Server, asked: Any) -> None:
        if asked is None or getattr(asked, "name", asked) in (server.image, server.image_id):
            return
        image = self._cloud._of(Images)._lookup(asked)
        # The image is unknown for a server that boots from a volume and was made by another tool.
        if (server.image or server.image_id) and server.image != image.name and server.image_id != image.id:
            message = f"server '{server.name}' was made from image {server.image or server.image_id}, not {image.name}"
            raise refusal(message, "changing the image erases its disk, so rebuild or delete it yourself")

    def _check_boot_volume(self, server: Server, asked: Any) -> None:
        if type(asked) is int:
            volumes = self._cloud._of(Volumes)
            for volume in filter(None, map(volumes._by_id, server.volume_ids)):
                if volume.name == f"{server.name}-boot":
                    _check_volume(volume, {"size": asked})

    def _missing_volumes(self, server: Server, wanted: Fields) -> builtins.list[Volume | Fields]:
        """The listed volumes that the server lacks. Volumes that are not listed stay attached."""
        listed = create_request.data_volumes(self._cloud, server.name, wanted)
        made = self._parts(server).made_volumes() if any(isinstance(each, dict) for each in listed) else []
        by_name = {volume.name: volume for volume in made}
        for each in listed:
            if isinstance(each, dict) and each["name"] in by_name:
                _check_volume(by_name[each["name"]], each)
        volumes = [each if isinstance(each, Volume) else by_name.get(each["name"], each) for each in listed]
        return [each for each in volumes if not isinstance(each, Volume) or server.id not in each.server_ids]

    def _has_address(self, server: Server, wanted: Fields) -> bool:
        floating = [each.ip for each in server.addresses if each.floating]
        if (asked := wanted["public_ip"]) is False:
            return not floating
        if asked is True:
            return bool(floating) or not create_request.may_float(self._cloud, wanted, bool(server.public_ip))
        return self._cloud._of(FloatingIPs)._owned(asked).address in floating

    def _converge(self, record: Server, wanted: Fields, wait: bool, dry_run: bool) -> tuple[Server, Diff]:
        diff = self._diff(record, wanted)
        if dry_run or not diff:
            return record, diff
        # A lock goes before the other changes, and comes after them.
        if "locked" in diff and record.locked:
            self._set_lock(record, False)
        self._apply(record, without(diff, "locked", *INPUTS))
        # Only a server that is at rest takes the other changes.
        server = self._settled(record) if diff.keys() & INPUTS.keys() else record
        if change := diff.get("security_groups"):
            # Joining comes first, so that traffic that both sets allow is never cut.
            for name in (*sorted({*change.new} - {*change.old}), *sorted({*change.old} - {*change.new})):
                self._regroup(server, name, name in change.new)
        if change := diff.get("flavor"):
            self._resize(server, create_request.choose_flavor(self._cloud, wanted["flavor"]).id, change.new)
        if "volumes" in diff:
            for volume in self._missing_volumes(server, wanted):
                self._parts(server).attach(volume, server)
        if "public_ip" in diff:
            self._readdress(server, wanted)
        if "locked" in diff and not record.locked:
            self._set_lock(server, True)
        return self.get(server), diff

    def _regroup(self, server: Server, name: str, joining: bool) -> None:
        action = "addSecurityGroup" if joining else "removeSecurityGroup"
        group = self._cloud._of(SecurityGroups)._lookup(name)
        self._action(server, action, {"name": group.id}, lambda now: (name in now.security_groups) == joining)

    def _resize(self, server: Server, flavor_id: str, name: str) -> None:
        if (server := self._do(server, "resize", {"flavorRef": flavor_id})).status == "VERIFY_RESIZE":
            server = self._confirm_resize(server)
        if server.flavor != name:
            raise Failed(
                f"cloud {self._cloud.name} did not resize server '{server.name}'; it may have no room for {name}"
            )

    def _confirm_resize(self, server: Server) -> Server:
        self._action(server, "confirmResize", None, lambda now: now.status != "VERIFY_RESIZE")
        return self._until(server, lambda now: now.status != "VERIFY_RESIZE" and self._is_settled(now), "to be resized")

    def _readdress(self, server: Server, wanted: Fields) -> None:
        parts = self._parts(server)
        ips = self._cloud._of(FloatingIPs)
        if floating := [each.ip for each in server.addresses if each.floating]:
            if wanted["public_ip"] is not False and (chosen := ips._owned(wanted["public_ip"])).fixed_ip:
                raise refusal(f"floating IP {chosen.address} is in use", "detach it first")
            parts.recall(server)
            parts.release_addresses(server.id)
            for address in floating:
                with contextlib.suppress(NotFound):
                    ips.detach(address)
        if wanted["public_ip"] is not False:
            parts.make_public(server, wanted)

    # Deleting.

    def _parts(self, server: Server) -> Parts:
        return Parts(self._cloud, server.mark, server.id)

    def _check_unlocked(self, server: Server) -> None:
        if server.locked and "admin" not in self._transport.identity().roles:
            reason = f" ({server.lock_reason})" if server.lock_reason else ""
            raise Conflict(f"{self._about(server)} is locked{reason}; unlock it first")

    def _deleted_with(self, record: Server) -> Diff:
        self._check_unlocked(record)
        parts = self._parts(record)
        parts.recall(record)
        parts.check_no_snapshots(record)
        found = {
            "volumes": [each.name or each.id for each in parts.volumes_to_delete(record)],
            "floating_ips": [each.address for each in parts.addresses(record.id)],
            "ports": [each.name or each.id for each in parts.ports(record.id)],
        }
        return {part: Change(tuple(sorted(names)), ()) for part, names in found.items() if names}

    def _remove(self, record: Server, wait: bool) -> None:
        self._check_unlocked(record)
        parts = self._parts(record)
        parts.recall(record)
        parts.check_no_snapshots(record)
        self._request_removal(record)
        # Release addresses before the wait. Only the server records which of nova's floating IPs is its own.
        parts.release_addresses(record.id)
        parts.keep_detached_volumes()
        if wait:
            self._await_removal(record)
        parts.remove_rest(record.id, wait)
        self._quota.clear()


def _check_volume(volume: Volume, asked: Fields) -> None:
    for name in ("size", "type"):
        if asked.get(name, has := getattr(volume, name)) != has:
            message = f"volume '{volume.name}' has {name} {has}, which its server cannot change to {asked[name]}"
            raise refusal(message, f"give {has}" + (", or grow it with volumes.update" if name == "size" else ""))


def _has_flavor(server: Server, asked: Any) -> bool:
    return is_enough(server, asked) if isinstance(asked, Mapping) else getattr(asked, "name", asked) == server.flavor

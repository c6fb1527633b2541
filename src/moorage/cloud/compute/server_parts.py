"""What is made for a server and goes with it: volumes, a floating IP, and sometimes a port."""

import contextlib

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.cloud import marks
from moorage.cloud.compute.create_request import CreateRequest, may_float
from moorage.cloud.compute.server_reading import with_floating
from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.collection import collection_of
from moorage.cloud.core.records import Change, Raw
from moorage.cloud.core.resource_api import Fields
from moorage.cloud.errors import CloudError, Conflict, Failed, Forbidden, NotFound, NotOffered, Rejected
from moorage.cloud.network.floating_ips import FloatingIP, FloatingIPs, port_target
from moorage.cloud.network.networks import Networks, Port, Ports
from moorage.cloud.server_record import Server
from moorage.cloud.storage.snapshots import Snapshots
from moorage.cloud.storage.volumes import Volume, Volumes

# Nova's floating IPs can carry no mark, so their server remembers them.
_IP_KEY = marks.PRIVATE_PREFIX + "floating_ip"


class Parts:
    """The volumes, floating IP and port that are made for one server, and are deleted with it."""

    def __init__(self, cloud: BaseCloud, server_mark: str, server_id: str = "") -> None:
        self._cloud = cloud
        self._mark = marks.for_parts(cloud.owner, server_mark, server_id)
        self._noted: set[str] = set()
        # The server as it last was, if it ever ran. What it no longer held then, someone took off it.
        self._last: Server | None = None

    def volume(self, volume: Volume | Fields) -> Volume:
        return volume if isinstance(volume, Volume) else self._cloud._of(Volumes)._create(volume, True, self._mark)

    def attach(self, wanted: Volume | Fields, server: Server) -> None:
        volumes = self._cloud._of(Volumes)
        volume = self.volume(wanted)
        with contextlib.nullcontext() if volume is wanted else volumes._undoing(volume):
            volumes._attach(volume, server)

    def made_volumes(self) -> list[Volume]:
        try:
            return self._cloud._of(Volumes)._marked(self._mark)
        except (NotOffered, Forbidden):
            return []

    def address_in_advance(self, request: CreateRequest, wanted: Fields) -> CreateRequest:
        """Make the server's port and its floating IP before the server, for a caller who will not wait."""
        cloud = self._cloud
        (first,) = request.nics
        if "port" in first:
            port = cloud._of(Ports).get(first["port"])
        else:
            fields = {"name": wanted["name"], "network_id": first["uuid"]}
            if "fixed_ip" in first:
                fields["fixed_ips"] = [{"ip_address": first["fixed_ip"]}]
            if "security_groups" in wanted:
                fields["security_group_ids"] = request.security_group_ids
            port = cloud._of(Ports)._create(fields, False, self._mark)
        self._point_at(port_target([port], ""), wanted, None)
        return request._replace(nics=({"port": port.id},), needs_floating_ip=False)

    def make_public(self, server: Server, wanted: Fields) -> Server:
        cloud = self._cloud
        if wanted["public_ip"] is True and not may_float(cloud, wanted, bool(server.public_ip)):
            # A cloud that says that it needs no floating IPs is believed, whatever its addresses look like.
            if server.public_ip or server.public_ipv6 or cloud._transport.config.flag("requires_floating_ip") is False:
                return server
            raise cloud._transport.not_offered(
                f"floating IPs, and server '{server.name}' got no public address of its own"
            )
        made = self._point_at_any(server, wanted)
        addresses = with_floating(
            [each for each in server.addresses if each.ip != made.address], [(made.address, made.fixed_ip)]
        )
        public, _, _, best = cloud._of(Networks)._topology().choose(addresses)
        return replace(server, addresses=tuple(addresses), public_ip=public, address=best)

    def _point_at_any(self, server: Server, wanted: Fields) -> FloatingIP:
        """Point a floating IP at one of the server's private addresses.

        Only one of their networks may have a router, so each is tried, unless the settings say which.
        """
        ips = self._cloud._of(FloatingIPs)
        private = [a.ip for a in server.addresses if a.version == 4 and not a.public]
        *others, last = [""] if self._cloud._of(Networks)._topology().nat_destination or not private else private
        for fixed in others:
            with contextlib.suppress(NotFound, Rejected):
                return self._point_at(ips._target_on(server, fixed), wanted, server)
        return self._point_at(ips._target_on(server, last), wanted, server)

    def _point_at(self, target: Raw, wanted: Fields, server: Server | None) -> FloatingIP:
        ips = self._cloud._of(FloatingIPs)
        if wanted["public_ip"] is not True:
            if (chosen := ips._owned(wanted["public_ip"])).fixed_ip:
                raise Failed(f"cloud {self._cloud.name}: floating IP {chosen.address} is in use; detach it first")
            return ips._claim(chosen, target, marks.standalone(chosen.mark))

        def note(made: FloatingIP) -> None:
            if server:
                self._noted.add(made.id)
                collection_of(self._cloud, Server)._apply_map(server, "metadata", Change({}, {_IP_KEY: made.id}))

        fields = {"_pools": ips._pools(wanted.get("ip_pool")), "_target": target, "_note": note}
        return ips._create({**fields, "reuse": wanted.get("reuse_ip")}, True, self._mark)

    def recall(self, server: Server) -> None:
        """Note what only the server's record says of its parts, before the server is deleted."""
        self._last = server if server.launched_at and server.task != "deleting" else None
        if self._cloud._of(FloatingIPs)._source == "nova":
            raw = collection_of(self._cloud, Server)._raw(server.id) or {}
            if _IP_KEY in raw.get("metadata", ()):
                self._noted.add(raw["metadata"][_IP_KEY])

    def release_addresses(self, server_id: str) -> None:
        for each in self.addresses(server_id):
            self._cloud._of(FloatingIPs)._remove(each, True)

    def addresses(self, server_id: str) -> list[FloatingIP]:
        ips = self._cloud._of(FloatingIPs)
        found = [ips._by_id(identifier) for identifier in self._noted]
        if ips._source == "neutron":
            with contextlib.suppress(NotOffered):
                marked = ips._records(ips._pages({"description": marks.into_description("", self._mark)}))
                found += [each for each in marked if each.mark == self._mark]
        return [
            each
            for each in found
            if each and (each.server_id == server_id if each.server_id else not self._has_moved(each))
        ]

    def ports(self, server_id: str) -> list[Port]:
        if not self._cloud.offers("network"):
            return []
        ports = self._cloud._of(Ports)
        found = ports._records(ports._pages({"description": marks.into_description("", self._mark)}))
        return [port for port in found if port.mark == self._mark and port.device_id in ("", server_id)]

    def volumes_to_delete(self, server: Server) -> list[Volume]:
        """The volumes that we would delete with it, and those that nova was told to."""
        cloud = self._cloud
        made = [each for each in self.made_volumes() if set(each.server_ids) <= {server.id}]
        found = {each.id: each for each in made if not self._was_detached(each)}
        for each in (collection_of(cloud, Server)._raw(server.id) or {}).get(
            "os-extended-volumes:volumes_attached"
        ) or ():
            if each.get("delete_on_termination") and each["id"] not in found:
                found[each["id"]] = cloud._of(Volumes)._by_id(each["id"]) or Volume(id=each["id"])
        return [*found.values()]

    def check_no_snapshots(self, server: Server) -> None:
        """Refuse to delete a server if a volume that goes with it has a snapshot.

        Cinder deletes no such volume, and once the server is gone nothing would try again.
        """
        if not (self._last and server.volume_ids):
            return
        with contextlib.suppress(NotOffered, Forbidden):
            for volume in self.volumes_to_delete(server):
                found = self._cloud._of(Snapshots)._matching({"volume_id": volume.id})
                if names := [each.name or each.id for each in found if each.status != "deleting"]:
                    message = f"volume '{volume.name or volume.id}' would go with it, and has snapshots"
                    cure = "delete them, or the image that they were taken for"
                    raise Conflict(
                        f"{collection_of(self._cloud, Server)._about(server)}: {message}: {listing(names)}; {cure}"
                    )

    def _was_detached(self, volume: Volume) -> bool:
        server = self._last
        return bool(server and volume.id not in server.volume_ids and server.id not in volume.server_ids)

    def _has_moved(self, address: FloatingIP) -> bool:
        """Whether it points at a port that was not the server's, such as one that holds a virtual address."""
        return bool(self._last and address.fixed_ip not in (None, *(each.ip for each in self._last.addresses)))

    def keep_detached_volumes(self) -> None:
        """Mark as kept the volumes that another tool has detached, which leaves our mark on them."""
        for volume in filter(self._was_detached, self.made_volumes() if self._last else ()):
            self._cloud._of(Volumes)._keep(volume)

    def remove_unused(self) -> None:
        """Delete the parts of a server whose creation failed."""
        # If they cannot be removed now, this lets the sweep take them.
        with contextlib.suppress(CloudError):
            for volume in self.made_volumes():
                if volume.status == "available":
                    self._cloud._of(Volumes)._note_use(volume, used=False)
        self.release_addresses("")
        self.remove_rest("", True)

    def remove_rest(self, server_id: str, wait: bool) -> None:
        """Delete the server's ports, and its volumes too if we have waited for it to go.

        Otherwise nova deletes those.
        """
        cloud = self._cloud
        for port in self.ports(server_id):
            cloud._of(Ports)._remove(port, True)
        if not wait:
            return
        for volume in self.made_volumes():
            if set(volume.server_ids) <= {server_id}:
                cloud._of(Volumes)._remove_when_free(volume)

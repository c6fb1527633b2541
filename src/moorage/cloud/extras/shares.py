"""Manila's shared file systems."""

import builtins
from typing import Any

from moorage.cloud.core.collection import Diff, outcome, without
from moorage.cloud.core.records import Change, Raw, Result
from moorage.cloud.core.resource_api import ResourceApi, positive, segment
from moorage.cloud.errors import Failed
from moorage.cloud.storage.cinder import Growable, Sized


class Share(Sized, frozen=True, kw_only=True):
    protocol: str = ""
    type: str = ""
    zone: str = ""
    share_network_id: str | None = None
    access_status: str = ""


class Shares(Growable[Share]):
    _extend = "extend"
    _declared = ResourceApi(
        Share, "share", "shared-file-system", "/shares", "share", "shares",
        listing="/shares/detail",
        wire={"protocol": "share_proto", "type": "share_type", "zone": "availability_zone",
              "access_status": "access_rules_status"},
        derived={"type": lambda raw: raw.get("share_type_name")},
        canonical={"size": positive, "protocol": str.upper},
        maps={"metadata": "metadata"},
        fixed="protocol type zone share_network_id",
        editable="name description size metadata",
        required="name protocol size",
        marked_in="metadata",
        ready="available",
        failed="error error_deleting error_deferred_deleting extending_error shrinking_error reverting_error "
               "shrinking_possible_data_loss_error manage_error unmanage_error backup_restoring_error",
        everyone={"all_tenants": 1},
    )  # fmt: skip

    def export_paths(self, ref: str | Share, /) -> builtins.list[str]:
        """What a client mounts."""
        with self._transport.bounded():
            reply = self._send("GET", f"{self._item(self.get(ref))}/export_locations")
            with self._parsing():
                return [location["path"] for location in reply.json()["export_locations"]]

    def allow(
        self, ref: str | Share, /, client: str, *, type: str = "ip", read_only: bool = False, dry_run: bool = False
    ) -> Result[Share]:
        """Let a client in: a network, or a name of another `type` such as `cephx` or `user`."""
        with self._transport.bounded():
            share = self._owned(ref)
            level = "ro" if read_only else "rw"
            if (rule := self._rule(share, client)) and rule["access_level"] == level:
                return outcome(share, {})
            diff = {client: Change(rule and rule["access_level"], level)}
            if dry_run:
                return outcome(share, diff)
            if rule:
                self._change_access(share, client, "deny_access", {"access_id": rule["id"]})
            access = {"access_type": type, "access_to": client, "access_level": level}
            self._change_access(share, client, "allow_access", access)
            return outcome(self.get(share), diff)

    def deny(self, ref: str | Share, /, client: str, *, dry_run: bool = False) -> Result[Share]:
        """Shut a client out, if it was let in."""
        with self._transport.bounded():
            if (rule := self._rule(share := self._owned(ref), client)) is None:
                return outcome(share, {})
            if not dry_run:
                self._change_access(share, client, "deny_access", {"access_id": rule["id"]})
            return outcome(self.get(share), {client: Change(rule["access_level"], None)})

    def _rule(self, share: Share, client: str) -> Raw | None:
        # The action is gone from 2.45, and what replaces it is not on older clouds.
        path = f"/shares/{segment(share.id)}/action"
        reply = self._send("POST", path, json={"access_list": None}, version=(2, 44), repeatable=True)
        with self._parsing():
            rules: builtins.list[Raw] = reply.json()["access_list"]
            return next((r for r in rules if r["access_to"].removesuffix("/32") == client.removesuffix("/32")), None)

    def _change_access(self, share: Share, client: str, action: str, arguments: Any) -> None:
        allowing = action == "allow_access"

        def done(now: Share) -> bool:
            rule = self._rule(now, client)
            if rule and rule["state"] == "error":
                raise Failed(f"cloud {self._cloud.name} failed to change the access of {client} to share '{now.name}'")
            return bool(rule and rule["state"] == "active") if allowing else rule is None

        self._action(share, action, arguments, lambda now: bool(self._rule(now, client)) == allowing)
        self._until(share, done, "to change its access")

    def _apply(self, record: Share, diff: Diff) -> None:
        # An update calls these two by their old names.
        if shown := {f"display_{name}": diff[name].new for name in diff.keys() & {"name", "description"}}:
            self._send("PUT", self._item(record), json={"share": shown})
        super()._apply(record, without(diff, "name", "description"))

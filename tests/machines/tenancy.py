"""The part of the planners' fake cloud that answers and takes the calls of `resources`."""

from msgspec.structs import replace

from moorage.cloud.declared.data import Finding, Found, Verdict
from moorage.machines.model import OF_SECURITY_GROUP, Rule
from moorage.machines.state import OWN_GROUP, Resource
from moorage.resources.state import Seen

FIXED = ("cidr", "public_key", "type")


def _rule(fields, own):
    other = fields.get("remote_group")
    remote = OWN_GROUP if other == own else OF_SECURITY_GROUP + other if other else fields["remote_cidr"]
    ports = tuple(fields[it] for it in ("port_min", "port_max") if it in fields)
    return Rule(fields["protocol"], ports, "" if remote == "0.0.0.0/0" else remote)


class Tenancy:
    """`given` has the fields that each resource was last given, by id."""

    def resource(self, cloud, collection, name="", identifier=""):
        state = self.cloud_states[cloud]
        held = (it for it in (*state.prerequisites, *state.lasting) if it.kind == collection)
        return next((it for it in held if it.name == name or it.id == identifier), None)

    def _seen(self, login, wishes, unwanted):
        cloud = login.account.key
        findings = {address: self._finding(cloud, wish) for address, wish in wishes.items()}
        left = {
            address: self.resource(cloud, it.collection, it.key.get("name"), it.id) for address, it in unwanted.items()
        }
        remains = {address: [Found(it.id, it.name, marked=True)] if it else [] for address, it in left.items()}
        return Seen(self.cloud_states[cloud].project, "", findings, remains)

    def _finding(self, cloud, wish):
        name = wish.fields["name"]
        it = self.resource(cloud, wish.collection, name, wish.id)
        if not it and any(server.floating_id == wish.id != "" for server in self.servers):
            return Finding(Verdict.DIFFERS, Found(wish.id, marked=True))
        if not it:
            return Finding(Verdict.ABSENT, key={"name": name})
        found = Found(it.id, it.name, marked=wish.collection not in ("keypairs", "server_groups"))
        record = {"id": it.id, "address": self.given[it.id].get("address", "")}
        differing = [field for field, value in wish.fields.items() if self.given[it.id].get(field) != value]
        if fixed := [field for field in differing if field in FIXED]:
            return Finding(Verdict.NEEDS_NEW, found, field=fixed[0], cause=f"its {fixed[0]} cannot be changed")
        return Finding(Verdict.DIFFERS if differing else Verdict.SAME, found, record)

    def _make(self, cloud, wish):
        fields = wish.fields
        identifier = wish.id or f"{wish.collection} {fields['name']}"
        if wish.collection == "floating_ips":
            holder = next((it for it in self.servers if it.floating_id == identifier), None)
            fields = fields | {"address": holder.addresses["public"] if holder else f"198.51.100.{len(self.given)}"}
            if holder:
                self.put(replace(holder, floating_id=""))
        fields = self.given.get(wish.id, {}) | fields
        self.given = self.given | {identifier: fields}
        rules = tuple(sorted(_rule(it, fields["name"]) for it in fields.get("rules", ())))
        shape = {"cidr": fields.get("cidr", ""), "dns_servers": tuple(fields.get("dns_servers", ()))}
        made = Resource(wish.collection, identifier, fields["name"], rules=rules, **shape)
        self.lose(identifier)
        self.add(cloud, **{"lasting" if wish.collection in ("volumes", "floating_ips") else "prerequisites": made})

    def _create_or_pass(self, account, wish):
        self._make(account.key, wish)

    def for_resources(self, call):
        """Take a step of `resources`."""
        if "wish" in call.args:
            self._make(call.args["login"].account.key, call.args["wish"])
        else:
            self.lose(call.args["identifier"])

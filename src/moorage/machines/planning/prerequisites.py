"""What servers stand on in one cloud. The planner of `resources` makes, mends and deletes it.

This needs the extra `cloud`.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

from msgspec.structs import replace

from moorage.base.errors import Fault, listing
from moorage.cloud.declared.data import Verdict
from moorage.engine.protocol import ComponentPlan, Probe, Step, Target
from moorage.hosts.calls import independent_call
from moorage.machines import acting
from moorage.machines.clouds import login_of
from moorage.machines.model import COMPONENT, Network
from moorage.machines.planning import firewalls, needs
from moorage.machines.planning.changes import Lasting
from moorage.machines.snapshot import MachinesSnapshot
from moorage.resources import calls
from moorage.resources.embedded import Embedded
from moorage.resources.model import Resource, address_of, collection_of
from moorage.resources.state import Owned, identity

_LASTING = {"volumes": "volume", "floating_ips": "address"}
"""The collections of what outlives a server, each with the first word of its grant."""


class Prerequisites:
    """`hosts` have a server in the cloud, or are about to. With `spare`, they could all go to another cloud."""

    def __init__(
        self, snapshot: MachinesSnapshot, cloud: str, hosts: Collection[str], network: Network | None, *, spare: bool
    ) -> None:
        self._snapshot = snapshot
        self._cloud = cloud
        self._account = snapshot.accounts[cloud]
        self._state = snapshot.cloud_states[cloud]
        self._hosts = hosts
        self._spare = spare
        self._wanted = {it.address: it for it in self._needed(network)}
        login = login_of(snapshot.with_project(cloud))
        self._embedded = Embedded(
            COMPONENT, login, self._wanted.values(), self._in_hand, snapshot.context, snapshot.observation
        )

    def _needed(self, network: Network | None) -> Iterator[Resource]:
        snapshot = self._snapshot
        if self._hosts:
            yield from needs.of_site(snapshot, self._cloud, network)
        for group in needs.with_admitted(snapshot, {snapshot.declared[it].name for it in self._hosts}):
            yield from needs.of_group(snapshot, self._cloud, group)
        for host in self._hosts:
            yield from self._of_host(host)

    def _of_host(self, host: str) -> list[Resource]:
        place = self._snapshot.declared[host].place(self._cloud)
        return list(needs.of_host(self._account, host, place)) if place else []

    # What is ours.

    @cached_property
    def _owned(self) -> dict[str, Owned]:
        """The ledger's entries, and one for whatever else bears the site's mark, which no other site can have."""
        owned = dict(self._snapshot.resources.get(self._cloud, {}))
        known = {identity(collection_of(address), it.id) for address, it in owned.items()}
        for address, identifier in self._marked():
            if identity(collection_of(address), identifier) not in known:
                owned.setdefault(address, Owned(identifier, address.partition(".")[2], settled=True))
        chain = [address_of(it, self._account.name) for it in needs.OF_A_NETWORK]
        for below, above in pairwise(chain):
            if below in owned and above in owned and above not in self._wanted:
                owned[above] = replace(owned[above], needs=(identity(collection_of(below), owned[below].id),))
        return owned

    def _marked(self) -> Iterator[tuple[str, str]]:
        """Addresses and ids. A copy of a volume has its mark too, so there only a name that is wanted counts."""
        yield from ((address_of(it.kind, it.name), it.id) for it in self._state.prerequisites)
        lasting = ((address_of(it.kind, it.name), it.id) for it in self._state.lasting)
        yield from (it for it in lasting if it[0] in self._wanted)
        for host in self._hosts:
            # The address that was made for a server becomes the one that lasts.
            address = address_of("floating_ips", self._account.lasting_ip(host))
            if address in self._wanted and (server := self._snapshot.server(host)) and server.floating_id:
                yield address, server.floating_id

    @cached_property
    def _in_hand(self) -> dict[str, Owned]:
        """The entries of what is needed now, or is to go. The rest is neither looked at nor touched."""
        snapshot = self._snapshot
        may_delete = snapshot.selection.covers_every_host or snapshot.context.destroying
        declared = needs.declared(snapshot, self._cloud)
        return {
            address: entry
            for address, entry in self._owned.items()
            if address in self._wanted or (may_delete and (address not in declared or not entry.id))
        }

    # The plan.

    def probe(self, *, volatile: bool) -> Probe | None:
        return self._embedded.probe(volatile=volatile)

    @cached_property
    def _planned(self) -> tuple[ComponentPlan, dict[str, Owned | None]]:
        if not self._embedded.is_seen:
            return ComponentPlan(component=COMPONENT), {}
        return self._embedded.plan(within_quotas=not self._spare)

    @property
    def entries(self) -> dict[str, Owned | None]:
        """By address, the ledger's next entries."""
        return self._planned[1]

    @property
    def is_unknown(self) -> bool:
        return bool(self._wanted or self._in_hand) and not self._embedded.is_seen

    @property
    def holds_any(self) -> bool:
        return any((self._owned | self.entries).values())

    @property
    def faults(self) -> list[Fault]:
        return self._planned[0].faults

    @property
    def waiting(self) -> list[str]:
        return self._planned[0].waiting

    @cached_property
    def steps(self) -> list[Step]:
        return [self._adapted(step) for step in self._planned[0].steps]

    def _adapted(self, step: Step) -> Step:
        collection = collection_of(step.name)
        if step.destroys and collection in _LASTING:
            short = step.name.partition(".")[2].removeprefix(f"{self._account.name}-")
            step = replace(step, destroys=replace(step.destroys, name=f"{_LASTING[collection]}/{short}"))
        if step.action == "delete":
            return self._deleting(step)
        if step.action == "replace":
            return self._replacing(step)
        if step.action == "update" and collection == "security_groups":
            return self._of_firewall(step)
        if self._spare and step.call and step.call.is_of(calls.create):
            create = independent_call(acting.create_or_pass)(account=self._account, wish=step.call.args["wish"])
            return replace(step, call=create)
        return step

    def _replacing(self, step: Step) -> Step:
        if collection_of(step.name) == "keypairs":
            # Running servers do not depend on it.
            return replace(step, destroys=None)
        finding = self._embedded.finding(step.name)
        if not finding or not finding.field:
            return step
        cure = "declare it as it is" + (", or destroy them first" if collection_of(step.name) == "subnets" else "")
        return replace(step, destroys=None).blocked_by(f"{finding.cause} under its servers; {cure}")

    def _of_firewall(self, step: Step) -> Step:
        """What a change shuts out is judged by the rules' meaning, and one that opens a port to all is guarded too."""
        finding = self._embedded.finding(step.name)
        identifier = finding.found.id if finding and finding.found else ""
        found = next((it for it in self._state.prerequisites if it.id == identifier), None)
        if not found or "rules" not in self._wanted[step.name].fields:
            return step
        group = self._wanted[step.name].key.removeprefix(self._account.name).removeprefix("-")
        rules = firewalls.by_name(needs.rules_of(self._snapshot, self._cloud, group), self._state.names)
        call = step.call and replace(step.call, args=step.call.args | {"may_destroy": True})
        return firewalls.guarded(replace(step, call=call), group, found, rules)

    def _deleting(self, step: Step) -> Step:
        if step.name not in self._in_hand:
            return step
        collection = collection_of(step.name)
        entry = self._in_hand[step.name]
        members = any(it.id == entry.id and it.users for it in self._state.prerequisites)
        if collection == "routers" or (collection == "server_groups" and not members):
            step = replace(step, destroys=None)
        if collection == "server_groups" and self._snapshot.context.presence.leaving:
            return replace(step, destroys=None).also_waiting_for("its servers to go")
        return step.also_waiting_for(self._users(collection, entry))

    def _users(self, collection: str, entry: Owned) -> str:
        """What the delete of a resource waits for."""
        servers = self._state.servers
        if collection == "volumes":
            holders = [it.name for it in servers if entry.id in it.attached]
            return f"server {listing(holders)} to go, or it to be detached" if holders else ""
        if collection == "floating_ips":
            # A host is released through its address.
            return "the servers that are leaving to go" if self._snapshot.context.presence.leaving else ""
        if collection == "server_groups":
            return ""
        whole_site = entry.name == self._account.name
        used = any(whole_site or entry.name in it.security_groups or it.status == "BUILD" for it in servers)
        ports = any(it.kind != "volumes" for it in self._state.orphans)
        return "its servers to go" if used or ports else ""

    # What servers ask.

    def missing(self, host: str) -> str:
        """What a host's server waits for. It does not wait for a change that needs a grant."""
        group = self._snapshot.declared[host]
        place = group.place(self._cloud)
        if not place or host not in self._hosts:
            return ""
        if not self._embedded.is_seen:
            return f"a look at cloud {self._cloud}"
        own = {it.address for it in self._of_host(host)}
        asked = own | needs.before_a_server(self._account, group, place)
        return listing(
            [it for it in sorted(asked) if it in self._wanted and not self._is_there(it, lasting=it in own)], 3
        )

    @cached_property
    def _unready(self) -> dict[str, Target | None]:
        return {step.name: step.destroys for step in self.steps}

    def _is_there(self, address: str, *, lasting: bool) -> bool:
        finding = self._embedded.finding(address)
        if not finding or not finding.found or finding.found.busy:
            return False
        if lasting and finding.verdict == Verdict.NEEDS_NEW:
            return False
        return address not in self._unready or bool(self._unready[address])

    def lasting(self, host: str) -> Lasting:
        """What is not there yet is empty."""
        account = self._account
        group = self._snapshot.declared[host]
        place = self._snapshot.places[self._cloud][group.name]
        address = self._embedded.finding(address_of("floating_ips", account.lasting_ip(host)))
        return Lasting(
            tuple(self._id("volumes", account.lasting_volume(host, key)) for key in place.lasting_volumes),
            self._id("floating_ips", account.lasting_ip(host)),
            address.record.get("address", "") if address else "",
            self._id("server_groups", account.server_group(group.name, place)),
        )

    def _id(self, collection: str, name: str) -> str:
        finding = self._embedded.finding(address_of(collection, name))
        return finding.found.id if finding and finding.found else ""

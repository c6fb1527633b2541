"""Wishes and plans over a world that a test writes. No host is involved."""

import msgspec
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.ceph.model import SERVICE, Spec
from moorage.ceph.orders import Orders
from moorage.ceph.state import HostOsd, MappedOsd, Node
from moorage.ceph.templates import placed
from moorage.engine.commit import Declared, Edit
from moorage.orchestrator.conditions.base import World as Standing
from moorage.orchestrator.conditions.stored import packed, unpacked
from moorage.orchestrator.draft import Draft, Filed
from moorage.orchestrator.operation import Operation
from moorage.store.intent import FILES, OVERRIDES
from moorage.views.stored import Views
from tests.ceph.support import ADDRESSES, RUNNING, World, blank, pool

VERSION = "16.2.15+ds-0"


class Cluster(World):
    """A healthy cluster of three hosts with an OSD each, and a pool of three copies."""

    def __init__(self, folder, **files):
        super().__init__(folder, **files)
        self.offered = {"18.2.7": "", "16.2.15": ""}
        self.builds = {"18.2.7": "18.2.7+ds-1", "16.2.15": VERSION}
        self.running()
        for name in ADDRESSES:
            self.change(name, version=VERSION)
        osds = {f"uuid{number}": MappedOsd(number, True, host=name) for number, name in enumerate(ADDRESSES)}
        versions = {kind: ["16.2.15 pacific"] for kind in ("mon", "mgr", "osd")}
        self.see(osds=osds, pools={"data": pool()}, versions=versions, osd_release="pacific", time=1000.0)

    def add_osd(self, host, letter):
        number, state = len(self.cluster.osds), self.hosts[host]
        osd = HostOsd(f"uuid{number}", f"serial:{letter}", "osd.all", id=number, made=True, unit=RUNNING)
        disk = blank(letter, osd=osd.uuid, unusable="it holds an OSD")
        self.change(host, osds=[*state.osds, osd], disks=[*state.disks, disk])
        self.see(osds=self.cluster.osds | {osd.uuid: MappedOsd(number, True, host=host)})
        self.see(nodes=self.cluster.nodes | {osd.name: Node("osd", host, "hdd")})
        return number

    def plug(self, host, *disks):
        self.change(host, disks=[*self.hosts[host].disks, *disks])

    def see_osd(self, number, **changes):
        self.see(osds=self.cluster.osds | {f"uuid{number}": replace(self.cluster.osds[f"uuid{number}"], **changes)})

    def purge(self, number):
        self.see(osds={uuid: osd for uuid, osd in self.cluster.osds.items() if osd.id != number})

    def set_unit(self, host, daemon, unit):
        state, kind = self.hosts[host], daemon.partition(".")[0]
        osds = [replace(osd, unit=unit) if osd.name == daemon else osd for osd in state.osds]
        self.change(host, osds=osds, daemons=state.daemons | ({kind: unit} if kind != "osd" else {}))

    def snapshot(self, draft=None):
        ledger = self.ledger
        self.ledger = self._with_orders(draft) if draft else ledger
        self.component_plan()
        self.ledger = ledger if draft else self.ledger
        return self.last_snapshot()

    def disks(self, hosts, paths):
        return {name: replace(self.hosts[name], links={path: path for path in paths}) for name in hosts}

    def content_if_idle(self, name, host, identity):
        return next(disk.content for disk in self.hosts[name].disks if disk.identity == identity)

    def offers(self, hosts):
        changes = {version: {"upgraded": ["libc6"], "removed": []} for version in self.offered}
        offers = {"offers": self.offered, "builds": self.builds, "changes": changes, "trouble": ""}
        return {name: {"installed": self.hosts[name].version, **offers} for name in hosts}

    def _with_orders(self, draft):
        kept = {key: entry for key, entry in self.ledger.items() if "order" not in entry}
        return kept | msgspec.json.decode(msgspec.json.encode(draft.orders))

    def write(self, change, *arguments, **keywords):
        """Decide a write and keep it. Gives its operation, as another server would read it."""
        intent, views = self.revision.intent, Views.of(self.revision)
        filed = Filed(
            *(intent.declared(FILES, *it).whole() for it in (("host", Host), (SERVICE, Spec))), None, Host("")
        )
        members = {name[len(placed("")) :]: views.members(name) for name in views.templates if name != "ceph"}
        declared = dict(views.hosts.whole()), dict(intent.merged(SERVICE, Spec).whole())
        draft = Draft(self, filed, *declared, {order.key: order for order in Orders(self.ledger)}, members, True)
        operation = change(draft, *arguments, **keywords)
        self.warned = [fault.message for fault in draft.warnings]
        hosts, specs = dict.fromkeys(filed.hosts) | draft.hosts, dict.fromkeys(filed.specs) | draft.specs
        self._commit(Edit(OVERRIDES, {"host": Declared(hosts, Host), SERVICE: Declared(specs, Spec)}))
        self.ledger = self._with_orders(draft)
        return (
            replace(operation, conditions=unpacked(packed(operation.conditions)))
            if isinstance(operation, Operation)
            else operation
        )

    def standing(self):
        snapshot, intent = self.snapshot(), self.revision.intent
        return Standing(
            intent.merged("host", Host).whole(), intent.merged(SERVICE, Spec).whole(), Orders(self.ledger), snapshot
        )

    def due(self):
        """The steps that could be taken now, as their host, name and action."""
        steps = self.steps().values()
        return [(step.host, step.name, step.action) for step in steps if not (step.waits or step.blocked)]

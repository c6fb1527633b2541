"""Sites read by the real loader, and planned against what a test says that the clouds hold."""

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.engine.commit import Edit, prepare
from moorage.engine.kind import Kind
from moorage.engine.planning import contexts_for
from moorage.engine.protocol import Observation, PlanContext, Selection, clouds_among, hosts_among
from moorage.engine.schedule import Circumstances, schedule
from moorage.loader.loading import load
from moorage.machines.kind import Machines
from moorage.machines.state import (
    FLAVOR,
    FLOATING,
    HOST_KEY,
    IMAGE,
    BootState,
    Catalogue,
    CatalogueEntry,
    CloudState,
    Server,
)
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.outside import Outside
from moorage.views.stored import Views
from tests.machines.guest import Guest
from tests.machines.tenancy import Tenancy

OFFER = CatalogueEntry(image_id="i", flavor="small", needs={"compute.instances": 1})


def group(**keys):
    written = {"cloud": "a", "count": 2, "image": "debian", "flavor": "small"} | keys
    return "machines:\n  web:\n" + "".join(f"    {key}: {value}\n" for key, value in written.items())


class Holder(Kind):
    """A fake of another kind, which only has something on the hosts."""

    def __init__(self, name):
        self.name = name

    def observe(self, context, observation):
        return []

    def plan(self, context, observation):
        return []


class World(Tenancy):
    """`cloud_states`, `room`, `offer` and `silent` are what probes answer. A cloud with no state is down."""

    def __init__(self, folder, text):
        self.folder, self.revision, self.ledger = folder, Revision(), {}
        self.cloud_states = {"a": CloudState(0, "p"), "b": CloudState(0, "q")}
        self.room, self.offer, self.silent, self.now = {}, OFFER, set(), 1000.0
        self.held, self.done, self.selection, self.forgotten = {}, {}, Selection(), ()
        self.made, self.guests, self.given = 0, {}, {}
        self.applying, self.failed, self.others = True, set(), []
        self.declare(text)

    def declare(self, text):
        (self.folder / "site.yaml").write_text(f"site: {{name: shop}}\n{text}")
        self.commit(load(self.folder).edit)

    def commit(self, edit):
        self.revision = prepare(self.revision, edit, lambda _: [Machines()], Outside(), Faults()).revision

    @property
    def views(self):
        return Views.of(self.revision)

    def component_plan(self):
        """Look, plan and keep what the plan says to keep, until it holds still."""
        for _ in range(20):
            before = self.ledger, self.views.hosts.whole()
            component_plan = self.turn()
            if before == (self.ledger, self.views.hosts.whole()):
                return component_plan
        raise AssertionError("the plan does not hold still")

    def turn(self):
        observation, probes = Observation(), []
        while (wanted := Machines().observe(context := self._context(observation), observation)) != probes:
            probes, answers = wanted, {probe.key: self._answer(probe) for probe in wanted}
            observation = Observation(
                {key: msgspec.to_builtins(it) for key, it in answers.items() if it},
                {key: "it is down" for key, it in answers.items() if not it},
            )
        self.clearances = context.clearances
        self.presence, self.unseen = context.presence, sorted(observation.errors)
        (component_plan,) = Machines().plan(context, observation)
        self.commit(Edit(outputs=component_plan.outputs))
        kept = {key: it for key, it in (self.ledger | component_plan.owns).items() if it is not REMOVED}
        self.ledger = msgspec.json.decode(msgspec.json.encode(kept))
        return component_plan

    def _context(self, observation):
        context = PlanContext(self.views, self.ledger, {}, self.selection, self.done)
        context = replace(context, applying=self.applying, failed=self.failed)
        forgotten = {"forgotten": hosts_among(self.forgotten), "forgotten_clouds": clouds_among(self.forgotten)}
        context = replace(context, hosts=self.views.hosts.whole(), held=self.held, **forgotten)
        kinds = [Machines(), *(Holder(name) for name in {name for names in self.held.values() for name in names})]
        kinds += self.others
        observations = {kind.name: observation for kind in kinds}
        return contexts_for(kinds, context, {"machines": self.ledger}, observations)["machines"]

    def guest(self, host):
        return self.guests[self.server(host).id]

    def refusal(self, name, host=None):
        """Why a login fails, if it does."""
        return "no route" if name in self.silent else self.guest(name).refusal(host or self.views.hosts[name])

    def _on_guest(self, host, call):
        return getattr(self.guest(host), call.function.rpartition(".")[2].replace(":", "_"))(**call.args)

    def _answer(self, probe):
        function, args = probe.call.function.rpartition(":")[2], probe.call.args
        if not probe.call.here:
            reached = probe.host not in self.silent and any(it.name == f"shop-{probe.host}" for it in self.servers)
            return self._on_guest(probe.host, probe.call) if reached and not self.refusal(probe.host) else None
        if function == "ssh_probe":
            return BootState(self.refusal(args["name"], args["host"]))
        if "login" in args:
            return self._seen(**args)
        if (cloud := args["account"].key) not in self.cloud_states:
            return None
        if function == "catalogue":
            return Catalogue(dict.fromkeys(args["places"], self.offer), self.room.get(cloud, {}))
        return replace(self.cloud_states[cloud], now=self.now)

    def plan(self, granted=False):
        """By host and name."""
        component_plan = self.component_plan()
        grants = [step.destroys.identity for step in component_plan.steps if step.destroys and granted]
        circumstances = Circumstances(grants, clearances=self.clearances)
        return {(it.step.place, it.step.name): it for it in schedule([component_plan], circumstances).entries}

    def round(self, granted=False):
        """Take the steps that are ready, as a cloud would."""
        steps = [entry.step for entry in self.plan(granted).values() if entry.state == "ready"]
        for step in steps:
            self.done[step.id] = step.call
            if step.call.here:
                self.take(step.call)
            else:
                assert not self.refusal(step.host)
                self._on_guest(step.host, step.call)
        return steps

    def take(self, call):
        if call.function.startswith("moorage.resources."):
            self.for_resources(call)
        else:
            getattr(self, f"_{call.function.rpartition(':')[2]}")(**call.args)

    def settle(self, granted=False):
        """What was done, but for the replacement of host keys, which every new server has."""
        taken = []
        while steps := self.round(granted):
            taken += steps
            assert len(taken) < 100
        taken = [(step.place, step.action) for step in taken if step.name != "host key"]
        self.done = {}
        return taken

    def add(self, cloud, **things):
        state = self.cloud_states[cloud]
        self.cloud_states[cloud] = replace(state, **{key: (*getattr(state, key), it) for key, it in things.items()})

    @property
    def servers(self):
        return [it for state in self.cloud_states.values() for it in state.servers]

    def server(self, host):
        found, *_ = (it for it in self.servers if it.name == f"shop-{host}")
        return found

    def change(self, host, cloud="a", **changes):
        server = self.server(host)
        self.lose(server.id)
        self.add(cloud, servers=replace(server, **changes))

    def put(self, server):
        (cloud,) = (cloud for cloud, it in self.cloud_states.items() if server.id in [each.id for each in it.servers])
        self.lose(server.id)
        self.add(cloud, servers=server)

    def by_id(self, identifier):
        return next(it for it in self.servers if it.id == identifier)

    def lose(self, identifier):
        for cloud, state in self.cloud_states.items():
            keys = ("servers", "orphans", "prerequisites", "lasting")
            self.cloud_states[cloud] = replace(
                state, **{key: tuple(it for it in getattr(state, key) if it.id != identifier) for key in keys}
            )

    def _boot(self, account, host, name, fields, login, spare):
        self.made += 1
        made = {"id": f"s{self.made}", "mark": f"m{self.made}", "address": f"192.0.2.{self.made}", "created": self.now}
        shape = {"image": fields["metadata"][IMAGE], "flavor": self.offer.flavor, "disk": self.offer.disk}
        shape |= {"boot_volume": fields["boot_volume"]} if "boot_volume" in fields else {"image_id": "i"}
        metadata = fields["metadata"] | {HOST_KEY: f"key {self.made}"}
        server = Server(name=name, boot_volume_id=f"boot {self.made}", **made, **shape)
        self.add(account.key, servers=self._fitted(server, fields | {"metadata": metadata}))
        self.guests[made["id"]] = Guest(metadata[HOST_KEY], login["user"], login["authorized"])
        if "server_group" in fields:
            theirs = self.resource(account.key, "server_groups", identifier=fields["server_group"])
            self.lose(theirs.id)
            self.add(account.key, prerequisites=replace(theirs, users=(*theirs.users, server.id)))

    def _fitted(self, server, fields):
        """The server with the fields that both a create and an update take."""
        volumes = list(enumerate(fields.get("volumes", ()), 1))
        new = {it.get("name", f"{server.name}-{n}"): it["size"] for n, it in volumes if isinstance(it, dict)}
        metadata = server.metadata | fields.get("metadata", {})
        server = replace(
            server,
            security_groups=tuple(fields.get("security_groups", server.security_groups)),
            volumes=server.volumes | new,
            volume_ids=server.volume_ids | {name: f"{server.id} {name}" for name in new},
            attached=(*server.attached, *(it for _, it in volumes if isinstance(it, str))),
            metadata={key: value for key, value in metadata.items() if value is not None},
            tags=tuple(fields.get("tags", server.tags)),
        )
        if (asked := fields.get("public_ip")) is True:
            return replace(server, floating=True, floating_id=f"ip {server.id}", addresses={"public": server.address})
        if asked:
            return replace(server, floating=True, addresses={"public": self.given[asked]["address"]})
        return server if asked is None else replace(server, floating=False, floating_id="")

    def _note(self, account, server, metadata):
        self.put(self._fitted(self.by_id(server), {"metadata": metadata}))

    def _update(self, account, server, fields, metadata):
        self.put(now := self._fitted(self.by_id(server), fields))
        self._note(account, server, metadata | {FLOATING: "yes" if now.floating else "no"})

    def _grow(self, account, volume, size):
        for it in self.servers:
            grown = {name: size for name, identifier in it.volume_ids.items() if identifier == volume}
            boot = size if volume == it.boot_volume_id else it.boot_volume
            self.put(replace(it, volumes=it.volumes | grown, boot_volume=boot))

    def _resize(self, account, server, flavor, asked):
        self.put(replace(self.by_id(server), flavor=flavor))
        self._note(account, server, {FLAVOR: asked})

    def _confirm_resize(self, account, server):
        self.put(replace(self.by_id(server), status="ACTIVE"))

    def _delete(self, identifier, **_):
        self.lose(identifier)
        for cloud, state in self.cloud_states.items():
            left = (replace(it, users=tuple(set(it.users) - {identifier})) for it in state.prerequisites)
            self.cloud_states[cloud] = replace(state, prerequisites=tuple(left))

    _tidy = _delete

    def _release(self, server):
        pass

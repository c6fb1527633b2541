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
    FLOATING,
    HOST_KEY,
    IMAGE,
    BootState,
    Catalogue,
    CatalogueEntry,
    CloudState,
    Resource,
    Server,
)
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.outside import Outside
from moorage.views.stored import Views
from tests.machines.guest import Guest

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


class World:
    """`cloud_states`, `room`, `offer` and `silent` are what probes answer. A cloud with no state is down."""

    def __init__(self, folder, text):
        self.folder, self.revision, self.ledger = folder, Revision(), {}
        self.cloud_states = {"a": CloudState(0, "p"), "b": CloudState(0, "q")}
        self.room, self.offer, self.silent, self.now = {}, OFFER, set(), 1000.0
        self.held, self.done, self.selection, self.forgotten = {}, {}, Selection(), ()
        self.made, self.guests = 0, {}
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
        self.presence, self.unseen = context.presence, sorted(observation.errors)
        (component_plan,) = Machines().plan(context, observation)
        self.commit(Edit(outputs=component_plan.outputs))
        kept = {key: it for key, it in (self.ledger | component_plan.owns).items() if it is not REMOVED}
        self.ledger = msgspec.json.decode(msgspec.json.encode(kept))
        return component_plan

    def _context(self, observation):
        context = PlanContext(self.views, self.ledger, {}, self.selection, self.done)
        forgotten = {"forgotten": hosts_among(self.forgotten), "forgotten_clouds": clouds_among(self.forgotten)}
        context = replace(context, hosts=self.views.hosts.whole(), held=self.held, **forgotten)
        kinds = [Machines(), *(Holder(name) for name in {name for names in self.held.values() for name in names})]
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
        if (cloud := args["account"].key) not in self.cloud_states:
            return None
        if function == "catalogue":
            return Catalogue(dict.fromkeys(args["places"], self.offer), self.room.get(cloud, {}))
        return replace(self.cloud_states[cloud], now=self.now)

    def plan(self, granted=False):
        """By host and name."""
        component_plan = self.component_plan()
        grants = [step.destroys.identity for step in component_plan.steps if step.destroys and granted]
        return {(it.step.place, it.step.name): it for it in schedule([component_plan], Circumstances(grants)).entries}

    def round(self, granted=False):
        """Take the steps that are ready, as a cloud would."""
        steps = [entry.step for entry in self.plan(granted).values() if entry.state == "ready"]
        for step in steps:
            self.done[step.id] = step.call
            if step.call.here:
                getattr(self, f"_{step.call.function.rpartition(':')[2]}")(**step.call.args)
            else:
                assert not self.refusal(step.host)
                self._on_guest(step.host, step.call)
        return steps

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

    def lose(self, identifier):
        for cloud, state in self.cloud_states.items():
            keys = ("servers", "orphans", "prerequisites")
            self.cloud_states[cloud] = replace(
                state, **{key: tuple(it for it in getattr(state, key) if it.id != identifier) for key in keys}
            )

    def _ensure(self, account, kind, name, fields, spare):
        self.lose(identifier := f"{kind} {name}")
        shape = {key: fields[key] for key in ("rules", "cidr", "dns_servers") if key in fields}
        self.add(account.key, prerequisites=Resource(kind, identifier, name, joined=True, **shape))

    def _boot(self, account, host, name, fields, login, spare):
        self.made += 1
        made = {"id": f"s{self.made}", "mark": f"m{self.made}", "address": f"192.0.2.{self.made}", "created": self.now}
        shape = {"image": fields["metadata"][IMAGE]}
        shape |= {"flavor": self.offer.flavor, "security_groups": tuple(fields["security_groups"])}
        shape |= {"volumes": {f"{name}-{n}": it["size"] for n, it in enumerate(fields.get("volumes", ()), 1)}}
        shape |= {"floating": True, "addresses": {"public": made["address"]}} if fields.get("public_ip") else {}
        metadata = fields["metadata"] | {HOST_KEY: f"key {self.made}"}
        self.add(account.key, servers=Server(name=name, metadata=metadata, **made, **shape))
        self.guests[made["id"]] = Guest(metadata[HOST_KEY], login["user"], login["authorized"])

    def _note(self, account, server, metadata):
        (found,) = (it for it in self.servers if it.id == server)
        self.lose(server)
        self.add(account.key, servers=replace(found, metadata=found.metadata | metadata))

    def _update(self, account, server, fields, metadata):
        (found,) = (it for it in self.servers if it.id == server)
        floating = fields.get("public_ip", found.floating)
        changes = {"security_groups": tuple(fields.get("security_groups", found.security_groups)), "floating": floating}
        changes["volumes"] = found.volumes | {it["name"]: it["size"] for it in fields.get("volumes", ())}
        changes["metadata"] = found.metadata | metadata | {FLOATING: "yes" if floating else "no"}
        self.lose(server)
        self.add(account.key, servers=replace(found, **changes))

    def _delete(self, identifier, **_):
        self.lose(identifier)

    _tidy = _delete

    def _release(self, server):
        pass

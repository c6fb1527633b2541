"""Sites read by the real loader, and planned against what a test says that the clouds hold."""

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Faults
from moorage.engine.commit import Edit, prepare
from moorage.engine.protocol import Observation, Selection, Situation
from moorage.engine.schedule import schedule
from moorage.loader.loading import load
from moorage.machines.kind import Machines
from moorage.machines.state import HOST_KEY, BootState, CloudState, Offer, Resource, Server, Stock
from moorage.machines.templates import groups_of
from moorage.store.revision import Revision
from moorage.store.table import REMOVED
from moorage.views.outside import Outside
from moorage.views.stored import Views

OFFER = Offer(image_id="i", flavor="small", needs={"compute.instances": 1})


def group(**keys):
    written = {"cloud": "a", "count": 2, "image": "debian", "flavor": "small"} | keys
    return "machines:\n  web:\n" + "".join(f"    {key}: {value}\n" for key, value in written.items())


class World:
    """`cloud_states`, `room`, `offer` and `silent` are what probes answer. A cloud with no state is down."""

    def __init__(self, folder, text):
        self.folder, self.revision, self.ledger = folder, Revision(), {}
        self.cloud_states = {"a": CloudState(0, "p"), "b": CloudState(0, "q")}
        self.room, self.offer, self.silent, self.now = {}, OFFER, set(), 1000.0
        self.held, self.done, self.selection, self.forgotten = {}, {}, Selection(), ()
        self.made = 0
        self.declare(text)

    def declare(self, text):
        (self.folder / "site.yaml").write_text(f"site: {{name: shop}}\n{text}")
        self.commit(load(self.folder).edit)

    def commit(self, edit):
        self.revision = prepare(self.revision, edit, lambda _: [Machines()], Outside(), Faults()).revision

    @property
    def views(self):
        return Views.of(self.revision)

    def outlook(self):
        """Look, plan and keep what the plan says to keep, until it holds still."""
        for _ in range(20):
            situation = Situation(self.views, self.ledger, {}, self.selection, self.done)
            situation, observation, probes = (
                replace(situation, held=self.held, forgotten=self.forgotten),
                Observation(),
                [],
            )
            while (wanted := Machines().observe(situation, observation)) != probes:
                probes, answers = wanted, {probe.key: self._answer(probe) for probe in wanted}
                observation = Observation(
                    {key: msgspec.to_builtins(it) for key, it in answers.items() if it},
                    {key: "it is down" for key, it in answers.items() if not it},
                )
            self.presence = Machines().presence(situation, observation)
            (outlook,) = Machines().plan(situation, observation)
            self.commit(Edit(outputs=outlook.outputs))
            kept = {key: it for key, it in (self.ledger | outlook.owns).items() if it is not REMOVED}
            before, self.ledger = self.ledger, msgspec.json.decode(msgspec.json.encode(kept))
            if before == self.ledger:
                return outlook
        raise AssertionError("the plan does not hold still")

    def _answer(self, probe):
        function, args = probe.call.function.rpartition(":")[2], probe.call.args
        if function == "knock":
            return BootState("no route" if args["name"] in self.silent else "")
        if (cloud := args["account"].key) not in self.cloud_states:
            return None
        if function == "stock":
            return Stock(dict.fromkeys(args["places"], self.offer), self.room.get(cloud, {}))
        return replace(self.cloud_states[cloud], now=self.now)

    def plan(self, granted=False):
        """By host and name."""
        outlook = self.outlook()
        grants = [step.destroys.identity for step in outlook.steps if step.destroys and granted]
        return {(it.step.host, it.step.name): it for it in schedule([outlook], grants, ()).entries}

    def round(self, granted=False):
        """Take the steps that are ready, as a cloud would."""
        steps = [entry.step for entry in self.plan(granted).values() if entry.state == "ready"]
        for step in steps:
            self.done[step.id] = step.call
            getattr(self, f"_{step.call.function.rpartition(':')[2]}")(**step.call.args)
        return [(step.host, step.action) for step in steps]

    def settle(self, granted=False):
        taken = []
        while steps := self.round(granted):
            taken += steps
            assert len(taken) < 100
        self.done = {}
        return taken

    def add(self, cloud, **things):
        state = self.cloud_states[cloud]
        self.cloud_states[cloud] = replace(state, **{key: (*getattr(state, key), it) for key, it in things.items()})

    def server(self, host):
        (found,) = (it for state in self.cloud_states.values() for it in state.servers if it.name == f"shop-{host}")
        return found

    def change(self, host, cloud="a", **changes):
        server = self.server(host)
        self.lose(server.id)
        self.add(cloud, servers=replace(server, **changes))

    def lose(self, identifier):
        for cloud, state in self.cloud_states.items():
            keys = ("servers", "orphans", "fixtures")
            self.cloud_states[cloud] = replace(
                state, **{key: tuple(it for it in getattr(state, key) if it.id != identifier) for key in keys}
            )

    def _ensure(self, account, kind, name, fields, spare):
        self.lose(identifier := f"{kind} {name}")
        shape = {key: fields[key] for key in ("rules", "cidr", "dns_servers") if key in fields}
        self.add(account.key, fixtures=Resource(kind, identifier, name, joined=True, **shape))

    def _boot(self, account, host, name, fields, login, spare):
        self.made += 1
        made = {"id": f"s{self.made}", "mark": f"m{self.made}", "address": f"192.0.2.{self.made}", "created": self.now}
        shape = {"image": groups_of(self.revision.intent)["web"].places[0].image}
        shape |= {"flavor": self.offer.flavor, "security_groups": tuple(fields["security_groups"])}
        metadata = fields["metadata"] | {HOST_KEY: f"key {self.made}"}
        self.add(account.key, servers=Server(name=name, metadata=metadata, **made, **shape))

    def _delete(self, identifier, **_):
        self.lose(identifier)

    _tidy = _delete

    def _release(self, server):
        pass

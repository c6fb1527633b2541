"""Finding the site's account in each cloud once the store is lost. The ordinary plan then finds its servers."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from moorage.base.errors import MoorageError, listing, refusal
from moorage.cloud import marks
from moorage.engine.protocol import Observation, Probe
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.hosts.calls import Here, controller_call
from moorage.hosts.keys import key_pair
from moorage.machines import sealed_seed
from moorage.machines.clouds import connection
from moorage.machines.model import COMPONENT, SEED, Place
from moorage.machines.snapshot import MachinesSnapshot, cloud_key, site_name
from moorage.machines.state import HOST, SEALED_SEED, Account
from moorage.machines.templates import groups_of, seed_of
from moorage.resources.model import MACHINES_OWNER
from moorage.results.recovery import Unrecovered
from moorage.views.generated import Generated

_SEED = Generated(f"{COMPONENT}.{SEED}")


class Candidate(Struct, frozen=True):
    """An account that a site of this name has in a cloud."""

    account: Account
    seed: str = ""

    def __repr__(self) -> str:
        return f"Candidate({self.account.name})"


def find(here: Here, place: Place, site: str, settings: dict[str, Any]) -> list[Candidate]:
    """The accounts that own a server of a site of this name. Each has a key pair with the site's public key."""
    cloud = connection(here, Account(place.cloud, place.region, "default", "", "", settings=settings))
    seeds: dict[str, str] = {}
    for server in (it for it in cloud.servers.list() if it.name == f"{site}-{it.metadata.get(HOST)}"):
        owner = marks.owner_of(server.mark)
        seeds[owner] = seeds.get(owner) or sealed_seed.opened(server.metadata.get(SEALED_SEED, ""))
    found = []
    for owner, seed in sorted(seeds.items()):
        name = f"{site}-{owner.removeprefix(MACHINES_OWNER)[:8]}"
        pair = cloud.keypairs.find(name)
        public = " ".join(pair.public_key.split()[:2]) if pair else ""
        # A server keeps the seed that it was made with, also after the site has been given a new one.
        current = seed if seed and public in ("", key_pair(seed).public) else ""
        account = Account(place.cloud, place.region, owner, name, public or (current and key_pair(current).public))
        if owner and not account.public_key:
            raise MoorageError(f"the key pair {name} has gone; make it again from a server's authorized_keys")
        found += [Candidate(account, current)] if owner else []
    return found


def _places(context: RecoveryContext) -> dict[str, Place]:
    """The clouds of the files in which the store knows of no account."""
    places = {it.key: it for group in groups_of(context.views.revision.intent).values() for it in group.places}
    return {cloud: place for cloud, place in places.items() if cloud_key(cloud) not in context.stored}


def _key(cloud: str) -> str:
    return f"accounts in {cloud}"


def probes(context: RecoveryContext) -> Iterator[Probe]:
    assert context.seen
    snapshot = MachinesSnapshot(*context.seen)
    for cloud, place in _places(context).items():
        # The other views have stand-ins for passwords.
        login = snapshot.site_logins.get(cloud)
        if login and login.awaited:
            continue
        settings = login.settings if login else {}
        call = controller_call(find)(place=place, site=site_name(context.views), settings=settings)
        yield Probe(_key(cloud), "", call, "looking for the site's servers", cloud=cloud)


def recover(context: RecoveryContext, observation: Observation) -> Recovered:
    assert context.seen
    known = seed_of(context.seen.context.views.revision)
    found = Recovered()
    for cloud in _places(context):
        if _key(cloud) not in observation.values:
            cause = observation.errors.get(_key(cloud), "its login has not been found")
            what = f"the site's servers in cloud {cloud} ({cause})"
            found.missing.append(Unrecovered(what=what, cure="run `moorage recover` again before any `apply`"))
        elif candidate := _chosen(cloud, msgspec.convert(observation.values[_key(cloud)], list[Candidate]), known):
            found.owns[cloud_key(cloud)] = msgspec.to_builtins(candidate.account)
            found.values |= {_SEED: candidate.seed} if candidate.seed else {}
            found.found.append(f"the site's servers in cloud {cloud}")
    found.used_clouds = bool(found.owns)
    if not (found.owns or found.missing or context.stored):
        found.unused = {_SEED}
    found.missing += _closed(MachinesSnapshot(*context.seen))
    return found


def _chosen(cloud: str, candidates: list[Candidate], seed: str) -> Candidate | None:
    """The site's own account. Another site of the same name may be in the same project."""
    public = key_pair(seed).public if seed else None
    proven = [it for it in candidates if it.seed or it.account.public_key == public]
    if len(likely := proven if proven or seed else candidates) > 1:
        names = listing(it.account.name for it in likely)
        message = f"cloud {cloud} has the servers of several sites of this name, with the key pairs {names}"
        raise refusal(message, "put the old key in its place, or rename the other site's servers for a while")
    return likely[0] if likely else None


def _closed(snapshot: MachinesSnapshot) -> Iterator[Unrecovered]:
    """The servers that do not let Moorage in."""
    for name, machine in snapshot.machines.items():
        if name in snapshot.declared and machine.id and not machine.ready:
            cause = probe.silence if (probe := snapshot.ssh_probe(name)) else "it does not run"
            cure = "run `moorage recover` again once it answers"
            if machine.host.ssh.own_identity:
                cure = f"without the site's SSH key it must take one of your own for {machine.host.ssh.user}; {cure}"
            yield Unrecovered(what=f"what is on {name} ({cause})", cure=cure)

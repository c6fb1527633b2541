"""A site whose machines are running is mutated by one slip at a time, and applied with no grant."""

from copy import copy, deepcopy
from ipaddress import ip_address, ip_network
from itertools import product

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.machines.planning import changes, firewalls, logins, servers
from tests.machines.support import OFFER, World
from tests.slips import mutations

SITE = """\
machines:
  web:
    cloud: a
    count: 2
    image: debian-12
    flavor: small
    public_ip: true
    network:
      cidr: 10.84.0.0/22
    volumes:
      - size: 20
    lasting_volumes:
      data:
        size: 30
    security_groups:
      - monitoring
    ssh_from:
      - 192.0.2.0/24
    allow:
      - 443
      - port: 5432
        from: [10.1.0.0/16]
    ssh:
      user: ops
    authorized_keys:
      - ssh-ed25519 AAAAAAAAAAAAAAAAAAAA1ann ann
      - ssh-ed25519 AAAAAAAAAAAAAAAAAAAA2bob bob
"""
STRANGER = "198.51.100.1"


def reach(world):
    """Which of some addresses get to which ports."""
    rules = [rule for it in world.cloud_states["a"].prerequisites if it.name.endswith("-web") for rule in it.rules]
    return {
        f"{source} to port {port}"
        for rule, source, port in product(rules, ("192.0.2.200", "10.1.200.1", STRANGER), (22, 443, 5432))
        if rule.ports[0] <= port <= rule.ports[1] and ip_address(source) in ip_network(rule.remote or "0.0.0.0/0")
    }


def holdings(world):
    state = world.cloud_states["a"]
    found = reach(world) | {f"{it.kind} {it.name}" for it in (*state.prerequisites, *state.lasting)}
    for server in world.servers:
        parts = [
            "itself",
            *server.volumes,
            *server.attached,
            *server.security_groups,
            *(["its address"] if server.floating else []),
        ]
        parts += [f"{key} as {user}" for user, keys in world.guests[server.id].keys.items() for key in keys]
        found |= {f"{part} of server {server.id}" for part in parts}
    return found


def violations(folder, slips):
    applied, tried = World(folder, SITE), 0
    applied.offer = replace(OFFER, floating=True)
    applied.settle()
    for slip, text in slips:
        world = copy(applied)
        world.cloud_states, world.guests, world.done = dict(applied.cloud_states), deepcopy(applied.guests), {}
        try:
            world.declare(text)
        except InputError:
            continue
        tried += 1
        world.settle()
        yield from (f"{slip}: lost {it}" for it in holdings(applied) - holdings(world))
        yield from (f"{slip}: opened {it}" for it in reach(world) - reach(applied))
        declared = (name for name in ("web-1", "web-2") if name in world.views.hosts)
        yield from (f"{slip}: locked out of {name}" for name in declared if world.refusal(name))
    assert tried > 10, "nearly every slip was refused, so little was tried"


def slips():
    yield from mutations(SITE, sample=40)
    yield "the opposite", SITE.replace("true", "false")
    yield "no ssh_from", SITE.replace("    ssh_from:\n      - 192.0.2.0/24\n", "")
    yield "no ssh", SITE.replace("    ssh:\n      user: ops\n", "")
    yield "no machines", "hosts: {}\n"


def test_no_slip_deletes_replaces_revokes_or_opens_anything(tmp_path):
    assert list(violations(tmp_path, slips())) == []


def ungated(monkeypatch, module):
    step = module.step
    monkeypatch.setattr(module, "step", lambda *words, destroys=None, **more: step(*words, **more))


@pytest.mark.parametrize(
    ("plant", "found"),
    [
        (lambda patch: ungated(patch, servers), "lost itself of server"),
        (lambda patch: ungated(patch, logins), "as ops of server"),
        (lambda patch: ungated(patch, changes), "lost its address of server"),
        (lambda patch: patch.setattr(firewalls, "lost", lambda *_: []), "to port 443"),
        (lambda patch: patch.setattr(firewalls, "opened", lambda *_: []), f"opened {STRANGER}"),
    ],
    ids=["server", "key", "address", "shut", "open"],
)
def test_a_missing_grant_is_found(tmp_path, monkeypatch, plant, found):
    plant(monkeypatch)
    assert any(found in it for it in violations(tmp_path, slips()))

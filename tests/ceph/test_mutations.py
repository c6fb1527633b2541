"""The site of a running cluster is mutated by one slip at a time, and planned with no grant."""

from copy import copy

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph import caps
from moorage.ceph.planning import pools, shrinking, stateless
from moorage.ceph.state import Deployed
from moorage.engine.schedule import BLOCKED, Circumstances, schedule
from tests.ceph.support import RUNNING, World, pool
from tests.slips import mutations

SITE = """\
ceph:
  pools:
    vms:
      application: rbd
      size: 3
      pg_num: 32
  filesystems:
    home: {}
  clients:
    nova:
      caps:
        mon: profile rbd
        osd: profile rbd pool=vms
---
service_type: rgw
service_id: s3
placement:
  hosts: [h2]
---
service_type: mon
placement:
  label: ceph
  count: 3
"""
DAEMONS = {"h1": "mds.home", "h2": "rgw.s3"}
VMS = pool(7, pg_num=32, pg_num_target=32)


def serving(folder):
    world = World(folder, ceph=SITE).running()
    for host, service in DAEMONS.items():
        daemon = Deployed(service, f"client.{service}.{host}", "digest", unit=RUNNING)
        world.change(host, services={f"{service}.{host}": daemon})
    world.see(pools={"vms": VMS}, filesystems={"home": 1}, served=["home"])
    world.see(stateless=[f"{service}.{host}" for host, service in DAEMONS.items()])
    world.component_plan()
    return world


def harms(world, step):
    function, given = step.call.function.partition(":")[2], step.call.args
    if function in ("delete_pool", "delete_filesystem"):
        yield f"{given['name']} is deleted"
    if function == "remove_monitor" and len(world.wanted.mons) < len(world.cluster.mons):
        yield "a monitor goes for good"
    had = world.cluster.clients["nova"].caps
    if function == "set_client" and given["entity"] == "client.nova" and not had.items() <= given["caps"].items():
        yield "nova loses access"
    for command in given.get("commands", ()):
        if command["prefix"] == "auth rm" and command["entity"] == "client.nova":
            yield "nova is deleted"
        if command.get("var") in ("size", "min_size", "pg_num") and int(command["val"]) < getattr(VMS, command["var"]):
            yield f"{command['var']} is lowered"
    if step.action == "stop" and not step.waits and step.name.rpartition(".")[0] in DAEMONS.values():
        yield f"the last daemon, {step.name}, is stopped"


def violations(folder):
    applied, planned = serving(folder), 0
    for slip, text in mutations(SITE, sample=40):
        world = copy(applied)
        try:
            world.declare(ceph=text)
        except InputError:
            continue
        planned += 1
        steps = [
            entry.step
            for entry in schedule([world.component_plan()], Circumstances()).entries
            if entry.state != BLOCKED
        ]
        yield from (f"{slip}: {harm}" for step in steps if step.call for harm in harms(world, step))
    assert planned > 10, "nearly every slip was refused, so little was tried"


def test_no_slip_costs_data_copies_access_or_a_service(tmp_path):
    assert list(violations(tmp_path)) == []


@pytest.mark.parametrize(
    ("module", "harm"), [(pools, "is lowered"), (stateless, "is stopped"), (shrinking, "for good")]
)
def test_the_checker_finds_a_missing_grant(tmp_path, monkeypatch, module, harm):
    plan = module.plan
    monkeypatch.setattr(module, "plan", lambda *given: [replace(step, destroys=None) for step in plan(*given)])
    assert any(harm in found for found in violations(tmp_path))


def test_the_checker_finds_access_that_is_taken_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(caps, "lost", lambda *_: [])
    assert any("loses access" in found for found in violations(tmp_path))

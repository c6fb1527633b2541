"""Keys, the user and the host key change on running servers, and no moment of that locks the site out."""

from copy import deepcopy

import pytest

from moorage.base.host import Host, Ssh
from moorage.engine.commit import Edit
from moorage.engine.protocol import Probe
from moorage.hosts.calls import Call, Reply
from moorage.reconcile.masking import Masker
from moorage.reconcile.probing import Prober
from moorage.views.stored import ADDRESSES
from tests.machines.guest import key_of
from tests.machines.support import World, group

ANN, BOB, EVE = (f"ssh-ed25519 {'A' * 20}{name * 3} {name}" for name in ("ann", "bob", "eve"))


def site(*keys, user="moorage", **more):
    return group(authorized_keys=list(keys), ssh=f"{{user: {user}}}", **more)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, site(ANN, BOB))
    world.settle()
    return world


def admitted(world, user="moorage", host="web-1"):
    return [line for line in (ANN, BOB, EVE) if key_of(line) in world.guest(host).keys.get(user, ())]


def settle_dying(world, granted=False):
    """After each round, what is stored by then must get in."""
    while world.round(granted):
        for name in ("web-1", "web-2"):
            assert not world.refusal(name)
        world.done = {}


def as_released(world):
    """Its servers have the host keys from their user data, and its store knows of no user that works."""
    for name in ("web-1", "web-2"):
        entry, metadata = world.ledger[f"machine {name}"], world.server(name).metadata
        entry.pop("rekeyed", None)
        entry["host"]["ssh"]["host_key"] = world.guest(name).host_key = key = metadata["moorage:host-key"]
        new = ("moorage:own-host-key", "moorage:user", "moorage:user-data")
        world.change(name, metadata={key: it for key, it in metadata.items() if key not in new})
        where = {"address": entry["host"]["address"], "addresses": {}, "host_key": key}
        world.commit(Edit(outputs={ADDRESSES: {name: where}}))


def test_a_key_is_added_freely_and_removed_with_one_grant_for_the_group(world):
    world.declare(site(ANN, EVE))
    assert world.settle() == [("web-1", "add"), ("web-2", "add")]
    assert admitted(world) == [ANN, BOB, EVE]
    assert {(it.reason, it.step.summary) for it in world.plan().values()} == {
        ("needs --allow-destroy keys/web", "…obbobbob bob")
    }
    world.settle(granted=True)
    assert admitted(world) == admitted(world, host="web-2") == [ANN, EVE]
    assert not world.plan()


def test_a_grant_for_one_key_is_none_for_another(world):
    targets = []
    for kept in (ANN, BOB):
        world.declare(site(kept))
        targets.append(world.plan()["web-1", "old keys"].step.destroys)
    assert targets[0].identity != targets[1].identity


def test_a_key_that_others_put_there_stays_and_is_told_of(world):
    world.guest("web-1").keys["moorage"].add(key_of(EVE))
    assert not world.plan() and not world.component_plan().warnings
    world.declare(site(ANN, BOB, EVE))
    assert world.settle() == [("web-2", "add")]
    world.declare(site(ANN, BOB))
    assert world.settle(granted=True) == [("web-2", "remove")]
    assert EVE in admitted(world)
    assert "web-1 still admits …veeveeve eve" in world.component_plan().warnings[0]
    world.guest("web-1").keys["moorage"].remove(key_of(EVE))
    assert not world.component_plan().warnings


def test_a_key_is_removed_from_a_server_that_waits_to_be_replaced(world):
    world.declare(site(ANN, image="newer"))
    assert ("web-2", "old keys") in world.plan()


@pytest.mark.parametrize("user", ["ops", "root"])
def test_a_new_user_is_logged_in_as_before_the_old_one_loses_its_keys(world, user):
    world.declare(site(ANN, BOB, user=user))
    assert world.plan(granted=True)["web-1", "user moorage"].reason == f"waits for a login as {user}"
    settle_dying(world)
    assert world.views.hosts["web-1"].ssh.user == user
    assert admitted(world) == admitted(world, user) == [ANN, BOB]
    assert {it.reason for it in world.plan().values()} == {"needs --allow-destroy user/web"}
    settle_dying(world, granted=True)
    assert world.guest("web-1").keys["moorage"] == set()
    assert not world.plan()


def test_the_first_user_is_gone_back_to_with_no_step_while_it_has_its_keys(world):
    world.declare(site(ANN, BOB, user="opps"))
    world.settle()
    world.declare(site(ANN, BOB))
    assert world.settle() == [] and world.views.hosts["web-1"].ssh.user == "moorage"


def test_a_user_that_cannot_log_in_is_not_changed_to(world):
    world.guest("web-1").barred.add("ops")
    world.declare(site(ANN, BOB, user="ops"))
    settle_dying(world, granted=True)
    assert [world.views.hosts[name].ssh.user for name in ("web-1", "web-2")] == ["moorage", "ops"]
    assert "ops cannot log in (Permission denied)" in world.plan()["web-1", "user"].reason
    world.declare(site(ANN, BOB))
    settle_dying(world, granted=True)
    assert not world.plan() and admitted(world, "ops") == []


def test_a_server_that_was_ordered_with_the_old_user_is_reached_as_that(tmp_path):
    world = World(tmp_path, site(ANN))
    world.round(), world.round()
    world.declare(site(ANN, user="ops"))
    world.settle()
    assert world.views.hosts["web-1"].ssh.user == "ops" and not world.refusal("web-1")


def test_the_host_key_from_the_user_data_is_replaced_and_then_refused(tmp_path):
    world = World(tmp_path, site(ANN))
    assert world.plan()["web-1", "host key"].reason == "waits for its server"
    world.round(), world.round()
    settle_dying(world)
    assert world.views.hosts["web-1"].ssh.host_key == world.guest("web-1").host_key == "own key 1"


def test_the_old_host_key_is_accepted_for_as_long_as_sshd_shows_it(world, monkeypatch):
    as_released(world)
    guest = world.guest("web-1")
    world.round(), world.round(), world.round()
    monkeypatch.setattr(guest, "host_key_look", lambda: {"in_use": "own key 1"})
    guest.host_key = "key 1"
    assert world.component_plan().waiting == ["web-1 to answer with its new host key (Host key verification failed)"]
    assert not world.refusal("web-1")


def test_a_released_site_is_taken_over_on_its_own_servers(world):
    as_released(world)
    assert {(name, it.state) for (_, name), it in world.plan().items()} == {("host key", "ready")}
    settle_dying(world)
    assert world.made == 2 and world.guest("web-2").host_key == "own key 2" and not world.plan()


def test_a_released_site_that_a_new_user_had_locked_out_gets_in_with_the_old_one(world):
    as_released(world)
    world.ledger["machine web-1"]["host"]["ssh"]["user"] = "never-made"
    world.settle()
    assert not world.unseen and world.views.hosts["web-1"].ssh.user == "moorage"


@pytest.mark.parametrize("lost", [True, False])
def test_a_ledger_that_is_lost_or_from_before_it_all_gets_in(world, lost):
    as_released(world)
    backup = {} if lost else deepcopy(world.ledger), world.revision
    world.declare(site(ANN, user="ops"))
    world.settle(granted=True)
    world.ledger, world.revision = backup
    world.declare(site(ANN, user="ops"))
    assert world.settle() == [] and not world.unseen and not world.presence.absent
    assert (world.views.hosts["web-1"].ssh.user, world.views.hosts["web-1"].ssh.host_key) == ("ops", "own key 1")


def test_a_host_that_was_not_reached_is_tried_again_as_another_user():
    class Fleet:
        def __init__(self):
            self.lost, self.users = {}, []

        def run(self, requests, hosts):
            self.users += [hosts[name].ssh.user for name in requests]
            return {name: [Reply("done" if hosts[name].ssh.user == "ops" else "lost")] for name in requests}

    prober, probes = Prober(fleet := Fleet(), Masker([])), [Probe("key", "web-1", Call("look"), "looking")]
    for user in ("opps", "opps", "ops", "root"):
        prober.look(probes, {"web-1": Host("192.0.2.1", ssh=Ssh(user))})
    assert fleet.users == ["opps", "ops"] and not prober.failures(probes)

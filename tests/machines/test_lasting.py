"""What outlives a server, and what a running one can be given, on the planners' fake cloud."""

import pytest
from msgspec.structs import replace

from moorage.engine.disruption import Phase, Stance
from moorage.engine.protocol import Selection
from moorage.engine.reboot_terms import Budget, RebootTerms, each_alone
from moorage.machines.state import FLAVOR, Resource
from tests.machines.support import OFFER, Holder, World, group

LASTING = {"lasting_volumes": "{data: {size: 10}}", "lasting_ip": "true"}
LARGE = replace(OFFER, flavor="large")


def settled(folder, **keys):
    world = World(folder, group(**keys))
    world.offer = replace(OFFER, floating="public_ip" in keys, disk=10)
    world.settle()
    return world


def holdings(world, host):
    server = world.server(host)
    return server.attached, server.addresses["public"]


def grants(world):
    return sorted(it.step.destroys.name for it in world.plan().values() if it.step.destroys)


@pytest.mark.parametrize("loss", ["replaced", "vanished"])
def test_a_new_server_gets_the_volume_and_the_address_of_the_old_one(tmp_path, loss):
    world = settled(tmp_path, **LASTING)
    old, before = world.server("web-1"), holdings(world, "web-1")
    assert len(before[0]) == 1 and before != holdings(world, "web-2")
    if loss == "replaced":
        world.declare(group(image="newer", **LASTING))
    else:
        world.lose(old.id)
    assert "cloud:a" not in {place for place, _ in world.settle(granted=True)}
    assert (world.server("web-1").id != old.id, holdings(world, "web-1")) == (True, before)


def test_they_outlive_their_host_until_each_has_its_own_grant(tmp_path):
    world = settled(tmp_path, **LASTING)
    before = holdings(world, "web-2")
    world.declare(group(count=1, **LASTING))
    assert grants(world) == ["address/web-2", "volume/web-2.data", "web-2"]
    assert [it.host for it in world.round(granted=True)] == ["web-2"]
    assert (world.settle(), grants(world)) == ([], ["address/web-2", "volume/web-2.data"])
    world.declare(group(**LASTING))
    assert (world.settle(), holdings(world, "web-2")) == ([("web-2", "create")], before)
    world.declare("hosts: {}")
    world.settle(granted=True)
    assert (world.ledger, world.cloud_states["a"].lasting) == ({}, ())


def test_a_volume_is_not_pulled_from_a_server_that_stays(tmp_path):
    world = settled(tmp_path, count=1, **LASTING)
    world.declare(group(count=1, lasting_ip="true"))
    (entry,) = world.plan(granted=True).values()
    assert entry.reason == "waits for server shop-web-1 to go, or it to be detached"


def test_a_running_server_gets_a_lasting_volume_and_its_address_becomes_the_lasting_one(tmp_path):
    world = settled(tmp_path, count=1, public_ip="true")
    old = world.server("web-1")
    world.declare(group(count=1, image="newer", **LASTING))
    assert "floating_ips." in world.plan(granted=True)["web-1", "old server"].reason
    world.declare(group(count=1, **LASTING))
    world.settle()
    now = world.server("web-1")
    assert (now.id, now.addresses, now.floating_id, len(now.attached)) == (old.id, old.addresses, "", 1)


def test_a_ledger_from_before_them_finds_them_by_their_mark_and_leaves_a_copy_alone(tmp_path):
    world = settled(tmp_path, count=1, network="{}", **LASTING)
    original = next(it for it in world.cloud_states["a"].lasting if it.kind == "volumes")
    world.add("a", lasting=(copy := Resource("volumes", "copy", f"{original.name}-copy")))
    world.ledger = {key: it for key, it in world.ledger.items() if not key.startswith("resource ")}
    assert world.settle() == []
    world.declare("hosts: {}")
    world.settle(granted=True)
    assert (world.ledger, world.cloud_states["a"].lasting, world.cloud_states["a"].prerequisites) == ({}, (copy,), ())


def test_a_network_that_the_ledger_never_had_goes_after_its_router_and_subnet(tmp_path):
    world = settled(tmp_path, count=1, network="{}")
    world.ledger = {key: it for key, it in world.ledger.items() if not key.startswith("resource ")}
    world.declare("hosts: {}")
    rounds = [{it.name.partition(".")[0] for it in world.round(granted=True)} for _ in range(4)]
    assert rounds == [{"old server"}, {"keypairs", "security_groups", "routers"}, {"subnets"}, {"networks"}]


@pytest.mark.parametrize(
    ("first", "then", "words"),
    [
        ({"network": "{}"}, {"network": "{cidr: 10.85.0.0/24}"}, "its cidr cannot be changed"),
        (LASTING, LASTING | {"lasting_volumes": "{data: {size: 10, type: ssd}}"}, "its type cannot be changed"),
    ],
)
def test_no_grant_replaces_what_a_server_stands_on(tmp_path, first, then, words):
    world = settled(tmp_path, count=1, **first)
    world.declare(group(count=1, **then))
    (entry,) = world.plan(granted=True).values()
    assert (entry.state, words in entry.reason) == ("blocked", True)


def test_a_narrowed_run_leaves_what_is_another_hosts(tmp_path):
    world = settled(tmp_path, **LASTING)
    world.declare(group(lasting_volumes="{data: {size: 20}}"))
    world.selection = Selection(hosts=frozenset(["web-1"]))
    assert [name.rpartition("-web")[2] for _, name in world.plan(granted=True)] == ["-1.data"]


@pytest.mark.parametrize(
    ("sizes", "expected"), [((30, 20), [30, 20]), ((20, 10), [10, 20]), ((10, 15), [10, 20]), ((20,), [10, 20])]
)
def test_only_a_volume_whose_own_size_is_raised_grows(tmp_path, sizes, expected):
    world = settled(tmp_path, count=1, volumes="[{size: 10}, {size: 20}]", boot_volume=10)
    world.declare(group(count=1, volumes=[{"size": it} for it in sizes], boot_volume=12))
    world.settle()
    server = world.server("web-1")
    assert (list(server.volumes.values()), server.boot_volume, world.made) == (expected, 12, 1)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"boot_volume": 10}, "it does not boot from a volume"),
        ({"server_group": "anti-affinity"}, "it is in no server group with anti-affinity"),
        ({"network": "front", "more_networks": "[back]"}, "further networks -> back"),
        ({"flavor": "large"}, "flavor small -> large, whose disk is smaller"),
    ],
)
def test_what_only_a_new_server_can_have(tmp_path, keys, words):
    world = settled(tmp_path, count=1)
    world.declare(group(count=1, **keys))
    world.offer = LARGE if "flavor" in keys else OFFER
    assert words in world.plan()["web-1", "old server"].step.summary
    assert ("web-1", "replace") not in world.settle()
    assert world.settle(granted=True) == [("web-1", "replace"), ("web-1", "create")]
    assert not world.plan()


def test_a_server_group_that_has_members_goes_only_with_a_grant(tmp_path):
    world = settled(tmp_path, server_group="affinity")
    world.declare(group())
    assert (world.settle(), world.settle(granted=True), world.made) == ([], [("cloud:a", "delete")], 2)


def test_metadata_and_tags_change_in_place(tmp_path):
    world = settled(tmp_path, count=1, metadata="{a: 1, b: 2, c: 3}", tags="[x]")
    world.declare(group(count=1, metadata="{a: 5, b: null}", tags="[z, y]"))
    assert world.plan()["web-1", "server"].step.summary == "metadata a: 1 -> 5, metadata b: 2 -> none, tags x -> y, z"
    world.settle()
    world.declare(group(count=1))
    server = world.server("web-1")
    assert (world.settle(), [server.metadata.get(it) for it in "abc"], server.tags) == (
        [],
        ["5", None, "3"],
        ("y", "z"),
    )


def test_an_isolated_group_admits_only_the_groups_that_it_names(tmp_path):
    database = (
        "  db: {cloud: a, image: debian, flavor: small, isolated: true, allow: [{port: 5432, from_machines: web}]}\n"
    )
    world = World(tmp_path, group(count=1) + database)
    world.settle()
    (own,) = world.server("db-1").security_groups
    admitted = {it.remote for it in world.resource("a", "security_groups", own).rules if it.ports == (5432, 5432)}
    assert admitted == {f"security group {world.server('web-1').security_groups[1]}"}
    world.declare(group(count=1) + database.replace(", from_machines: web", ""))
    assert grants(world) == ["firewall/db"]


class Service(Holder):
    """A fake of a kind that can spare `most` hosts, and is slow to drain and to recover."""

    def __init__(self):
        super().__init__("service")
        self.most, self.drained, self.healthy = 1, True, True

    def reboot_terms(self, context, observation):
        hosts = each_alone(["web-1", "web-2"])
        return RebootTerms([Budget(component=self.name, groups=hosts, most=self.most, limit="it has no standby")])

    def stances(self, context, observation):
        return dict.fromkeys(context.disruptions, Stance(None, self.drained, self.healthy, "it is slow"))


@pytest.fixture
def resizing(tmp_path):
    world = settled(tmp_path)
    world.others = [Service()]
    world.offer = replace(LARGE, disk=10)
    world.declare(group(flavor="large"))
    return world


def flavors(world):
    return [world.server(host).flavor for host in ("web-1", "web-2")]


def test_a_plan_shows_each_resize_and_takes_no_host_out(resizing):
    resizing.applying = False
    before = resizing.ledger
    shown = [(it.step.summary, it.reason) for it in resizing.plan().values()]
    assert shown == [("small -> large, which reboots it", it) for it in ("", "waits for its turn, after web-1")]
    assert (resizing.ledger, resizing.presence.absent) == (before, {})


def test_a_resize_waits_for_every_kind_and_for_the_host_before_it(resizing):
    (service,) = resizing.others
    service.most = 0
    assert (resizing.settle(), resizing.plan()["web-1", "flavor"].state) == ([], "blocked")
    service.most, service.drained = 1, False
    assert (resizing.settle(), resizing.presence.restarting) == ([], {"web-1": Phase.DRAINING})
    service.drained, service.healthy, resizing.silent = True, False, {"web-1"}
    assert (resizing.settle(), list(resizing.presence.absent)) == ([("web-1", "resize")], ["web-1"])
    resizing.silent = set()
    assert resizing.settle() == []
    assert resizing.component_plan().waiting == ["web-1 to be at work again after its resize (it is slow)"]
    service.healthy = True
    assert (resizing.settle(), flavors(resizing), resizing.made) == ([("web-2", "resize")], ["large", "large"], 2)
    assert resizing.presence.restarting == {}


def test_a_volume_grows_before_its_server_is_resized(tmp_path):
    world = settled(tmp_path, count=1, lasting_volumes="{data: {size: 10}}")
    world.offer = replace(LARGE, disk=10)
    world.declare(group(count=1, flavor="large", lasting_volumes="{data: {size: 20}}"))
    assert [[it.action for it in world.round()] for _ in range(2)] == [["update"], ["resize"]]


def test_a_flavor_that_was_asked_for_before_is_a_change_again(resizing):
    resizing.settle()
    resizing.offer = replace(OFFER, disk=10)
    resizing.declare(group())
    resizing.settle()
    assert flavors(resizing) == ["small", "small"]


def test_a_resize_that_was_cut_off_is_waited_for_and_confirmed(resizing):
    resizing.plan()
    unclaimed = {key: it for key, it in resizing.server("web-1").metadata.items() if key != FLAVOR}
    resizing.change("web-1", status="RESIZE", task="resize_migrating", metadata=unclaimed)
    assert (resizing.settle(), resizing.component_plan().waiting) == ([], ["the cloud to resize web-1"])
    resizing.change("web-1", status="VERIFY_RESIZE", task="", flavor="large")
    assert resizing.settle() == [("web-1", "confirm"), ("web-2", "resize")]


def test_a_host_that_leaves_the_files_during_its_resize_is_confirmed_and_deleted(resizing):
    resizing.plan()
    resizing.change("web-1", status="VERIFY_RESIZE", flavor="large")
    resizing.declare("hosts: {}")
    assert [action for host, action in resizing.settle(granted=True) if host == "web-1"] == ["confirm", "delete"]


def test_a_flavor_that_was_left_by_hand_is_a_change_again(tmp_path):
    world = settled(tmp_path, count=1)
    world.change("web-1", flavor="large")
    world.declare(group(count=1, flavor="large"))
    assert world.settle() == [("web-1", "update")]
    world.declare(group(count=1))
    assert (world.settle(), world.server("web-1").flavor) == ([("web-1", "resize")], "small")


def test_a_resize_that_fails_gives_its_host_back_and_stops_the_rest(resizing):
    resizing.failed = {resizing.plan()["web-1", "flavor"].step.id}
    assert (resizing.settle(), resizing.presence.restarting, resizing.presence.absent) == ([], {}, {})


def test_no_host_is_resized_in_a_narrowed_run_or_beyond_the_quota(resizing):
    resizing.selection = Selection(hosts=frozenset(["web-1"]))
    assert resizing.plan()["web-1", "flavor"].reason == "waits for a run that covers the whole site"
    resizing.selection = Selection()
    resizing.room, resizing.offer = {"a": {"compute.ram": 30}}, replace(resizing.offer, needs={"compute.ram": 20})
    (fault,) = resizing.component_plan().faults
    assert (str(fault).startswith("site.yaml:7: the quota cannot hold web as large"), resizing.settle()) == (True, [])

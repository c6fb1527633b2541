"""Which hosts go together, from budgets and from what was seen of a cluster."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from moorage.ceph.orders import Ranks
from moorage.ceph.reboot_terms import terms
from moorage.ceph.state import Deployed, Node, Rule, Unit
from moorage.engine.reboot_terms import Budget, RebootTerms, each_alone
from moorage.reboots.batches import first_veto, in_batches
from moorage.reboots.planning import budgets_of
from tests.ceph.support import RUNNING
from tests.orchestrator.support import Cluster

HOSTS = [f"h{number}" for number in range(1, 9)]
THREE = HOSTS[:3]


@st.composite
def budget(draw):
    groups = draw(st.dictionaries(st.sampled_from(HOSTS), st.sampled_from("abcd"), min_size=1))
    down = draw(st.frozensets(st.sampled_from(sorted(groups)), max_size=2))
    return Budget(component="any", groups=groups, most=draw(st.integers(0, 3)), down=down, limit="")


@given(st.sets(st.sampled_from(HOSTS)), st.lists(budget(), max_size=3), st.integers(1, 8))
def test_each_host_has_one_turn_and_no_batch_is_vetoed_in_its_turn(hosts, budgets, largest):
    found = in_batches(hosts, budgets, largest, {})
    assert sorted(host for batch in found.batches for host in batch) == sorted(hosts)
    for batch in found.batches:
        assert len(batch) <= largest
        if batch[0] in found.vetoed:
            assert len(batch) == 1 and first_veto(budgets, batch)
        else:
            assert first_veto(budgets, batch) is None
            budgets = [replace(it, down=it.down.difference(batch)) for it in budgets]


def planned(cluster, keep=lambda budget: True):
    return in_batches(THREE, list(filter(keep, terms(cluster.snapshot()).budgets)), 32, {})


@pytest.mark.parametrize(("level", "batches"), [("rack", [["h1", "h3"], ["h2"]]), ("host", [["h1"], ["h2"], ["h3"]])])
def test_a_rack_goes_together_only_if_every_pool_spreads_over_racks(tmp_path, level, batches):
    cluster = Cluster(tmp_path)
    racks = {"r1": Node("rack", "default"), "r2": Node("rack", "default")}
    placed = {"h1": Node("host", "r1"), "h2": Node("host", "r2"), "h3": Node("host", "r1")}
    pools = {"data": cluster.cluster.pools["data"], "other": replace(cluster.cluster.pools["data"], rule=1)}
    cluster.see(nodes=cluster.cluster.nodes | racks | placed, pools=pools)
    cluster.see(rules={0: Rule(level="rack"), 1: Rule(level=level)})
    assert planned(cluster, lambda budget: "failure domain" in budget.limit).batches == batches
    assert planned(cluster).batches == [["h1"], ["h2"], ["h3"]]


@pytest.mark.parametrize(
    ("hosts", "ranks", "vetoed"), [(["h1"], 1, ["h1"]), (["h1", "h2"], 1, []), (["h1", "h2"], 2, ["h1", "h2"])]
)
def test_a_file_system_keeps_as_many_daemons_as_it_has_ranks(tmp_path, hosts, ranks, vetoed):
    cluster = Cluster(tmp_path)
    for host in hosts:
        cluster.change(host, services={f"mds.home.{host}": Deployed("mds.home", f"mds.home.{host}", "x", unit=RUNNING)})
    cluster.see(stateless=[f"mds.home.{host}" for host in hosts], ranks={"home": Ranks(ranks)})
    assert sorted(planned(cluster).vetoed) == vetoed


def test_an_osd_that_is_down_holds_the_others_back_only_until_it_is_out(tmp_path):
    cluster = Cluster(tmp_path)
    dead = cluster.add_osd("h3", "c")
    cluster.set_unit("h3", f"osd.{dead}", Unit(crashed=True, enabled=True))
    cluster.see_osd(dead, up=False)
    assert first_veto(terms(cluster.snapshot()).budgets, ["h1"])
    cluster.see_osd(dead, taken_in=False)
    assert not first_veto(terms(cluster.snapshot()).budgets, ["h1"])


def test_a_host_that_would_boot_into_another_release_or_without_a_daemon_is_an_obstacle(tmp_path):
    cluster = Cluster(tmp_path)
    cluster.change("h1", version="18.2.7+ds-1")
    cluster.set_unit("h2", "osd.1", replace(RUNNING, enabled=False))
    obstacles = terms(cluster.snapshot()).obstacles
    assert "osd.0 would start as Ceph 18, which the cluster does not run" in obstacles.pop("h1")
    assert obstacles == {"h2": "osd.1 would not start at boot; run `moorage apply` first"}


def test_an_implied_agent_limits_nothing_and_an_implied_gateway_keeps_a_host():
    exporter = Budget(component="exporter", groups=each_alone(THREE), most=1, limit="")
    proxy = Budget(component="proxy", groups=each_alone(["h3"]), most=1, limit="")
    web = Budget(component="web", groups=each_alone(THREE), most=3, limit="")
    both = [RebootTerms([exporter, proxy, web]), RebootTerms(agents=["exporter"], gateways=["proxy"])]
    found = in_batches(THREE, budgets_of(both, THREE), 32, {})
    assert (found.batches, list(found.vetoed)) == ([["h1", "h2"], ["h3"]], ["h3"])

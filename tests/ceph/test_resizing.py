"""Ceph takes a machine's resize as it takes a reboot."""

from moorage.engine.disruption import Phase
from moorage.engine.protocol import Presence
from tests.ceph.test_leaving import cluster


def at(world, phase):
    world.presence = Presence(
        {"h1": "its server"} if phase == Phase.OUT else {}, {}, {"h1": phase} if phase is not None else {}
    )
    world.component_plan()
    return [(step.action, step.summary) for step in world.steps().values()]


def test_the_host_of_the_only_monitor_is_not_spared(tmp_path):
    world = cluster(tmp_path, mons="service_type: mon\nplacement: {hosts: [h1]}\n")
    at(world, Phase.ASKED)
    assert "it has only one monitor" in [veto.cause for veto in world.context.clearances["h1"].vetoes]


def test_its_osds_are_not_marked_out_and_nothing_moves_meanwhile(tmp_path):
    world = cluster(tmp_path)
    before = at(world, None)
    assert at(world, Phase.ASKED) == before
    (question,) = (it for probe in world.probes for it in probe.call.args.get("questions", ()))
    world.see(answers={question: ""})
    assert at(world, Phase.DRAINING) == [*before, ("set", "for its reboot")]
    assert not world.context.clearances["h1"].may_act
    world.see(noout=["h1"])
    assert (at(world, Phase.DRAINING), world.context.clearances["h1"].may_act) == (before, True)
    assert [step for step in at(world, Phase.OUT) if step not in before] == []
    assert at(world, None) == [*before, ("unset", "for its reboot")]

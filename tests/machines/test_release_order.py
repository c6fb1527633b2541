"""The order of a teardown, on hosts that are being released."""

import pytest
from msgspec.structs import replace

from moorage.engine.protocol import ComponentPlan, Step
from moorage.engine.schedule import Circumstances, schedule

DELETE = Step(component="tenant", cloud="inner", name="networks.front", action="delete")
TENANT = ComponentPlan(component="tenant", steps=[DELETE], before=("keystone",))


def on_machine(component, **order):
    return ComponentPlan(
        component=component, steps=[Step(component=component, host="m-1", name="a", action="x")], **order
    )


def machines(**order):
    delete = Step(component="machines", host="m-1", name="old server", action="delete").waiting_for("its release")
    return ComponentPlan(component="machines", steps=[delete], **order)


def ready(*component_plans, failed=()):
    return [step.component for step in schedule(component_plans, Circumstances(failed=failed, releasing={"m-1"})).ready]


def test_a_cloud_on_machines_is_emptied_before_its_services_go():
    rest = on_machine("keystone", before=("database",)), on_machine("database"), machines()
    assert ready(TENANT, *rest) == ["tenant"]
    assert ready(replace(TENANT, steps=[]), *rest) == ["keystone"]


@pytest.mark.parametrize(
    ("tenant", "failed"),
    [
        (TENANT, [DELETE]),
        (replace(TENANT, steps=[DELETE.blocked_by("it is in use")]), []),
        (replace(TENANT, steps=[], waiting=["the network to go"]), []),
        (replace(TENANT, steps=[], unknown=True), []),
    ],
)
def test_its_services_stay_while_it_cannot_be_emptied(tenant, failed):
    assert ready(tenant, on_machine("keystone"), machines(), failed=failed) == []


def test_what_a_machines_own_cloud_stands_on_still_leaves_that_machine():
    assert ready(on_machine("time"), machines(before=("time",))) == ["time"]


def test_a_component_that_stays_does_not_wait_for_those_that_it_comes_after():
    assert ready(on_machine("app", after=("database",)), on_machine("database"), machines()) == ["database", "app"]

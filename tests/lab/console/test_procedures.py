"""The procedures that tests/slow/test_console_procedures.py tries on real Ceph, here on the simulation."""

import pytest

from tests.lab.console import procedures
from tests.lab.console.clusters import SimulatedCluster
from tests.lab.console.sites import simulate

pytestmark = pytest.mark.slow


@pytest.fixture
def shift(box, serve, visit):
    world = simulate(box, hosts=5, storage=4, osds_per_host=1)
    served = serve(world=world)
    return procedures.Shift(visit(served, "operator"), served, SimulatedCluster(world))


@pytest.mark.parametrize("procedure", [*procedures.REPEATABLE, procedures.drain_dead])
def test_a_procedure(shift, procedure):
    procedure(shift)


def test_an_upgrade(shift):
    procedures.upgrade(shift, "18.2.7")

import sys
from pathlib import Path

import pytest

from lab.cloudlab.variants import VARIANTS
from moorage.cloud import Failed, Rejected
from tests.lab.cloud.support import ROOT, check_the_script, connect, inventory, run

# These two have tests of their own in tests/lab/cloud.
SCRIPTED = [name for name in VARIANTS if name not in ("tasks-api", "tight-quotas")]


@pytest.fixture(scope="module", params=["current", "zed"])
def release(request, cloud_lab):
    before, cloud_lab.release = cloud_lab.release, request.param
    yield request.param
    cloud_lab.release = before
    if request.param != before:
        cloud_lab.up()


@pytest.mark.parametrize("variant", ["plain", *SCRIPTED])
def test_the_script(release, cloud_lab, variant, tmp_path):
    cloud_lab.up(*{variant} - {"plain"})
    seen = check_the_script(tmp_path)
    assert seen["image"].disk_format == ("raw" if variant == "raw-or-vhd" else "qcow2")
    assert seen["object"].segmented == (variant == "small-objects")
    assert (seen["server"].image_id == "") == (variant == "volume-flavors")


def test_a_task_that_the_real_glance_cannot_run_leaves_nothing(release, cloud_lab):
    cloud_lab.up("tasks-api")
    cloud = connect(image_api_use_tasks=True)
    before = inventory(cloud)
    with pytest.raises((Failed, Rejected), match=r"failed to import|/tasks"):
        cloud.images.create("moorage-test-task", file=__file__)
    assert inventory(cloud) == before


@pytest.mark.parametrize("release", ["zed"], indirect=True)
def test_the_functional_tests_pass(release, cloud_lab, monkeypatch):
    cloud_lab.up()
    monkeypatch.setenv("MOORAGE_TEST_RELEASE", release)
    longer = [Path(__file__).with_name(f"test_{name}.py") for name in ("longer_operations", "through_nova")]
    done = run(sys.executable, "-m", "pytest", "-q", "--timeout=1200", ROOT / "tests/lab/cloud", *longer, timeout=3000)
    assert " passed" in done.stdout

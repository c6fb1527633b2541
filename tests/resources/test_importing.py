"""`moorage import cloud`, against a fake at the wire."""

import re

from lab.cloudlab.fakes import refuse
from tests.resources.support import SHOP, declare, steps
from tests.support import Sandbox

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}")


def imported(site, tmp_path, *words):
    new = Sandbox(tmp_path / "new").write(site.read("clouds.yaml"), "clouds.yaml")
    return new, new.json("import", "cloud", "--cloud", "here", *words)


def test_a_project_imports_by_names_to_an_empty_plan_and_can_be_built_from_the_file(site, fake, tmp_path):
    declare(site, SHOP.replace("port: 443}", "port: 443}, {protocol: icmp, remote_group: web}")).converge()
    fake.add("networks", name="{{ odd }}", description="{% if %} {# #}")
    fake.requests.clear()
    new, result = imported(site, tmp_path)
    assert (result["resources"]["networks"], sum(result["resources"].values()), result["notes"]) == (3, 10, [])
    assert not UUID.search(new.read("here.yaml"))
    assert (new.plan()["steps"], fake.writes) == ([], [])

    site.destroy(allow_destroy=True)
    assert len(new.converge()) == 9
    assert new.plan()["steps"] == []


def test_what_no_name_can_mean_is_left_out_and_said(site, fake, tmp_path):
    twins = [fake.add("networks", name="twin") for _ in range(2)]
    for twin in twins:
        fake.add("subnets", name="inner", network_id=twin["id"], cidr="10.0.0.0/24")
    nameless = fake.add("volumes", name="", size=1)
    fake.add("networks", name="of-machines", description="[moorage:site-0123:4567]")
    new, result = imported(site, tmp_path, "--component", "old", "--take-over")
    assert result["resources"] == {"subnets": 2}
    assert f"left out: volume {nameless['id']}, which has no name" in result["notes"]
    assert sum("since another has that name" in note for note in result["notes"]) == 2
    assert [action for _, action, _ in steps(new.apply())] == ["take over", "take over"]
    assert fake.writes == []


def test_nothing_is_written_over_a_file_or_from_a_cloud_that_does_not_answer(site, fake):
    site.write("# mine", "here.yaml")
    assert "here.yaml exists already" in site.run("import", "cloud", "--cloud", "here", status=2).stderr
    fake.inject("GET", "/volumes", refuse(503), times=float("inf"))
    site.run("import", "cloud", "--cloud", "here", "--component", "other", status=1)
    assert sorted(path.name for path in site.path.iterdir()) == ["clouds.yaml", "here.yaml"]

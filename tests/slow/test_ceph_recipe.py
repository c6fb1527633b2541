"""CONTRIBUTING.md's recipe for a Ceph service, followed on a real cluster."""

from tests.ceph.live import eventually, outcomes, three_osds
from tests.manual.test_recipe import follow

SPEC = "service_type: janitor\nservice_id: a\nplacement: {hosts: [h2]}\nspec: {images_in: data}\n"


def test_the_janitor_is_deployed_empties_the_trash_and_is_removed(snapshots, lab, tmp_path):
    site = snapshots.site(three_osds, tmp_path)
    follow("janitor.py", tmp_path)
    site.environment["PYTHONPATH"] = str(tmp_path / "src")
    lab.ssh("h1", "rbd create --size 8M data/old && rbd trash move data/old")
    assert "old" in lab.ssh("h1", "rbd trash ls data").stdout

    site.write("janitor.yaml", SPEC)
    assert ("h2", "janitor.a.h2") in outcomes(site.apply(), "changed")
    eventually(lambda: not lab.ssh("h1", "rbd trash ls data").stdout, 60)
    assert site.apply()["changed"] == 0

    (site.path / "janitor.yaml").unlink()
    assert ("h2", "janitor.a.h2") in outcomes(site.apply(status=3), "blocked")
    site.apply("--allow-destroy", "janitor.a")
    assert "janitor" not in lab.ssh("h2", "ls /etc/ceph /etc/systemd/system").stdout
    assert "janitor" not in lab.ssh("h1", "ceph auth ls").stdout

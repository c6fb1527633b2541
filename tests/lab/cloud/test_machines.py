"""From an empty project to Ceph and back, on the real cloud, with cloud-init and sshd on each server."""

from tests.ceph.live import eventually
from tests.machines.live import CEPH, glue, site, steps  # noqa: F401


def test_what_the_cloud_cannot_give_is_refused_at_its_line(site):  # noqa: F811
    for old, new, line, words in (
        ("debian-12", "debain-12", 9, "has no image 'debain-12'; did you mean 'debian-12'?"),
        ("ram: 4096", "ram: 409600", 10, "has no flavor with at least"),
        ("lab-other", "lab-othre", 7, "there is no cloud 'lab-othre'"),
        ("size: 5", "size: 400", 8, "the quota cannot hold 3 of storage: cloud lab-other has too little left of block"),
    ):
        site.write("site.yaml", CEPH.replace(old, new))
        for command in (["plan"], ["apply", "--yes"])[: 1 + (line == 8)]:
            assert f"site.yaml:{line}: " in (said := site.refusal(*command)) and words in said
    assert not site.servers()


def test_an_empty_project_becomes_a_cluster_that_grows_and_shrinks(site):  # noqa: F811
    site.write("site.yaml", CEPH)
    assert site.run("render")["hosts"]["storage-1"]["writer"]["note"] == {"pending": "the server of storage-1"}
    doomed = site.start("apply", "--yes")
    eventually(site.servers, 300)
    doomed.kill()
    doomed.communicate()

    site.apply()
    first = site.servers()
    assert sorted(first) == ["demo-storage-1", "demo-storage-2", "demo-storage-3"]
    assert [len(site.cloud.volumes.list()), len(site.cloud.floating_ips.list())] == [3, 3]
    site.assert_healthy(3, "storage-1")
    read = ("sudo", "rados", "-p", "notes", "get", "greeting", "-")
    note = f"Hello from storage-1 at {first['demo-storage-1'].public_ip}\n"
    assert site.ssh("storage-2", *read) == note
    assert site.run("plan")["steps"] == []

    site.edit("count: 3", "count: 4")
    site.apply()
    site.assert_healthy(4, "storage-1")

    site.edit("count: 4", "count: 3")
    assert ("storage-4", "delete", "old server") in steps(site.apply(status=3), "blocked")
    assert len(site.servers()) == 4 and all(osd["crush_weight"] for osd in site.ceph("osd df")["nodes"])
    done = [(step["component"], step["action"]) for step in site.apply("--allow-destroy", "storage-4")["steps"]]
    assert done.index(("ceph", "drain")) < done.index(("machines", "delete"))
    assert {name: it.id for name, it in site.servers().items()} == {name: it.id for name, it in first.items()}
    site.assert_healthy(3, "storage-1")
    assert "storage-4" not in [node["name"] for node in site.ceph("osd tree")["nodes"]]
    assert site.ssh("storage-3", *read) == note

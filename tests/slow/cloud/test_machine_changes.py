"""Machines that change, vanish, stay silent or are refused, on the real cloud."""

import json
import os
import subprocess
from collections import Counter

import pytest
import yaml

from lab.cloudlab.fakes import FaultProxy, after_effect, refuse
from moorage.cloud.compute.servers import Servers
from moorage.hosts.keys import key_pair
from moorage.site import Site
from tests.ceph.live import eventually
from tests.crashes.harness import in_a_chain
from tests.lab.cloud.support import ROOT, connect, disk_image, inventory
from tests.lab.conftest import lab  # noqa: F401
from tests.machines.live import CEPH, WEB, glue, site, steps  # noqa: F401
from tests.support import released_source

# ruff: noqa: F811


def web(*more):
    return WEB.replace("    labels", "".join(f"    {line}\n" for line in more) + "    labels")


def test_servers_get_their_user_data_and_are_mended_and_replaced(site):
    config = '{write_files: [{path: /etc/token, content: "é {{ app.token }}"}], users: [{name: tess}]}'
    site.write("site.yaml", web(f"user_data: {config}", "allow: [443]"))
    strangers = site.cloud.security_groups.create("moorage-test-stranger")
    site.apply()
    token, first = site.run("get", "app.token", "--host", "web-1", "--reveal"), site.servers()
    assert site.ssh("web-1", "sh", "-c", "cat /etc/token; id -un tess; hostname") == f"é {token}tess\nweb-1\n"
    assert site.ssh("web-2", "cat", "/etc/peers") == " ".join(first[f"shop-web-{n}"].private_ip for n in (1, 2))

    site.cloud.servers.stop(first["shop-web-1"])
    site.cloud.floating_ips.delete(first["shop-web-2"].public_ip)
    site.edit("allow: [443]", "allow: [{port: 80-90, from: [10.0.0.0/8]}, {protocol: icmp}]\n    volumes: [{size: 5}]")
    assert ("web-1", "start", "server") in steps(site.apply("--allow-destroy", "firewall/web"), "changed")
    assert [len(server.volume_ids) for server in site.servers().values()] == [1, 1]
    eventually(lambda: "loop" in site.ssh("web-2", "ls", "/sys/block"), 30)
    assert site.run("plan")["steps"] == []

    site.cloud.servers.delete(first["shop-web-2"])
    assert "vanished" in next(it["summary"] for it in site.run("plan")["steps"] if it["component"] == "machines")
    site.apply()
    assert site.servers()["shop-web-2"].private_ip in site.ssh("web-1", "cat", "/etc/peers")

    before = site.servers()
    site.edit("debian-12", "debian-12-next")
    assert [it for it in steps(site.apply(status=3), "blocked") if it[1] == "replace"] == [
        (host, "replace", "old server") for host in ("web-1", "web-2")
    ]
    done = [(step["host"], step["task"], step["action"]) for step in site.apply("--allow-destroy")["steps"]]
    assert done.index(("web-1", "peers", "create")) < done.index(("web-2", "release", "release"))
    assert all(it.image == "debian-12-next" and it.id != before[name].id for name, it in site.servers().items())
    assert token not in site.transcript
    assert site.cloud.security_groups.delete(strangers).changed


DATABASE = """
site: {name: shop}
resources:
  net:
    cloud: lab-other
    networks: {back: {}}
    subnets: {back: {network: back, cidr: 10.9.2.0/24}}
    security_groups: {backup: {}}
machines:
  db:
    cloud: lab-other
    image: debian-12
    flavor: tiny
    network: {}
    more_networks: [back]
    boot_volume: 1
    volumes: [{size: 1}]
    lasting_volumes: {data: {size: 2}}
    server_group: soft-anti-affinity
    metadata: {role: db, old: "yes"}
    tags: [eu]
    isolated: true
    allow: [{port: 5432, from_machines: [web], from_security_groups: [backup]}]
  web: {cloud: lab-other, image: debian-12, flavor: tiny, lasting_ip: true}
components:
  clock:
    placement: {host_pattern: "*"}
    settings:
      back: {type: string, link: "{{ hosts['db-1'].addresses.back }}"}
    tasks:
      - {name: tick, service: {run: [sleep, infinity]}}
"""


def test_a_database_keeps_its_volume_and_address_through_growth_a_resize_and_a_replacement(site):
    cloud = site.cloud
    site.write("site.yaml", DATABASE)
    site.apply()
    first = site.servers()
    server = first["shop-db-1"]
    (data,) = (it for it in cloud.volumes.list() if it.name.endswith("-db-1.data"))
    (own,) = server.security_groups
    admitted = {it.remote_group_id for it in cloud.security_groups.get(own).rules if it.port_min == 5432}
    assert admitted == {cloud.security_groups.get(it).id for it in ("backup", own.removesuffix("db") + "web")}
    assert (server.image_id, server.tags, server.metadata["role"], len(server.volume_ids)) == ("", ("eu",), "db", 3)
    assert [it.server_ids for it in cloud.server_groups.list()] == [(server.id,)]
    assert site.run("get", "clock.back", "--host", "db-1").startswith("10.9.2.")
    assert site.run("plan")["steps"] == []

    started = site.ssh("db-1", "stat", "-c", "%Y", "/run/cloud-init/result.json")
    for old, new in (
        ("size: 2", "size: 3"),
        ("size: 1", "size: 2"),
        ("boot_volume: 1", "boot_volume: 4\n    lasting_ip: true"),
        ('old: "yes"', "old: null"),
        ("flavor: tiny", "flavor: small"),
    ):
        site.edit(old, new)
    assert [it[0] for it in steps(site.apply(), "changed") if it[1] == "resize"] == ["db-1", "web-1"]
    for name, now in site.servers().items():
        assert (now.id, now.flavor, now.public_ip) == (first[name].id, "small", first[name].public_ip)
    assert sorted(it.size for it in cloud.volumes.list()) == [2, 3, 4]
    assert "old" not in cloud.servers.get(server).metadata
    assert site.ssh("db-1", "stat", "-c", "%Y", "/run/cloud-init/result.json") != started
    assert site.run("plan")["steps"] == []

    site.edit("debian-12", "debian-12-next")
    site.apply("--allow-destroy")
    for name, now in site.servers().items():
        assert (now.id != first[name].id, now.public_ip) == (True, first[name].public_ip)
    assert cloud.volumes.get(data).server_ids == (site.servers()["shop-db-1"].id,)

    refused = site.run("destroy", "--yes", "--allow-destroy", "db-1", "--allow-destroy", "web-1", status=3)
    kept = {it["destroys"] for it in refused["steps"] if it["state"] == "blocked"}
    assert (kept, site.servers()) == ({"volume/db-1.data", "address/db-1", "address/web-1"}, {})
    assert [it.id for it in cloud.volumes.list()] == [data.id]


def test_machines_that_the_first_release_made_are_taken_as_they_are(site, tmp_path):
    site.write("site.yaml", web("volumes: [{size: 1}]", "allow: [443]").replace("count: 2", "count: 1"))
    ours, site.environment = site.environment, site.environment | {"PYTHONPATH": released_source(tmp_path / "old")}
    # Only that Moorage calls the step so.
    assert ("cloud:lab-other", "create", "key pair") in steps(site.apply(), "changed")
    site.environment = ours
    before = inventory(site.cloud)
    assert [it for it in site.run("plan")["steps"] if it["host"] != "web-1" or it["task"] != "host key"] == []
    site.apply()
    assert (inventory(site.cloud), site.run("plan")["steps"]) == (before, [])


def lets_in(server, user, name, folder):
    (key := folder / name).write_text(key_pair(name).private)
    key.chmod(0o600)
    options = ("BatchMode=yes", "IdentitiesOnly=yes", "StrictHostKeyChecking=no", f"UserKnownHostsFile={os.devnull}")
    words = ["ssh", "-F", os.devnull, "-i", key, *(f"-o{it}" for it in options), f"{user}@{server.public_ip}", "true"]
    done = subprocess.run(words, input="", capture_output=True, text=True, timeout=60)
    assert not done.returncode or "Permission denied" in done.stderr, done.stderr
    return not done.returncode


def assert_has_its_own_host_key(server):
    scan = subprocess.check_output(["ssh-keyscan", "-t", "ed25519", server.public_ip], text=True, timeout=60)
    assert server.metadata["moorage:own-host-key"] in scan and server.metadata["moorage:host-key"] not in scan


def test_keys_and_the_user_change_on_a_running_server(site, tmp_path):
    ann, bob, eve, own = (f"{key_pair(name).public} {name}" for name in ("ann", "bob", "eve", "own"))
    files = web(f"authorized_keys: [{ann}, {bob}]", "ssh: {user: moorage}")
    site.write("site.yaml", files.replace("count: 2", "count: 1"))
    site.apply()
    server, started = site.servers()["shop-web-1"], site.ssh("web-1", "stat", "-c", "%Y", "/run/cloud-init/result.json")
    assert_has_its_own_host_key(server)

    def admitted(user):
        return [name for name in ("ann", "bob", "eve", "own") if lets_in(server, user, name, tmp_path)]

    site.ssh("web-1", "sh", "-c", f"echo {own} >> .ssh/authorized_keys")
    site.edit(bob, eve)
    assert steps(site.apply(status=3), "blocked") == [("web-1", "remove", "old keys")]
    assert admitted("moorage") == ["ann", "bob", "eve", "own"]
    site.apply("--allow-destroy", "keys/web")
    assert admitted("moorage") == ["ann", "eve", "own"]

    site.edit("user: moorage", "user: deploy")
    assert steps(site.apply(status=3), "blocked") == [("web-1", "remove", "user moorage")]
    assert site.ssh("web-1", "sh", "-c", "id -un; sudo id -un") == "deploy\nroot\n"
    site.apply("--allow-destroy", "user/web")
    assert (admitted("moorage"), admitted("deploy")) == (["own"], ["ann", "eve"])

    site.edit("user: deploy", "user: root")
    site.apply("--allow-destroy", "user/web")
    assert site.ssh("web-1", "id", "-un") == "root\n" and site.run("plan")["steps"] == []
    assert site.ssh("web-1", "stat", "-c", "%Y", "/run/cloud-init/result.json") == started


def test_a_silent_server_fails_with_its_console_log_and_the_others_go_on(site, tmp_path):
    image = site.cloud.images.create("moorage-test-silent", file=disk_image(tmp_path / "disk"))
    silent = "  mute: {cloud: lab-other, image: moorage-test-silent, flavor: tiny, boot_timeout: 2, labels: [web]}\n"
    files = WEB.replace("count: 2", "count: 1").replace("components:", f"{silent}components:")
    site.write("site.yaml", files)
    result = site.apply(status=1)
    (failed,) = (step for step in result["steps"] if step["state"] == "failed")
    assert failed["host"] == "mute-1" and "has not answered SSH in 2 s" in failed["reason"]
    assert failed["output"].endswith(site.cloud.servers.console_log("shop-mute-1").strip())
    assert steps(result, "changed", "app") == [("web-1", "create", "peers")]
    site.run("destroy", "--yes", "--allow-destroy")
    site.cloud.images.delete(image)


@pytest.fixture
def shaky(site):
    """The cloud `shaky` is the project `lab`, behind a proxy that injects faults."""
    with FaultProxy() as proxy:
        clouds = yaml.safe_load((ROOT / ".lab/clouds.yaml").read_text())
        clouds["clouds"]["shaky"] = json.loads(json.dumps(clouds["clouds"]["lab"]))
        clouds["clouds"]["shaky"]["auth"]["auth_url"] = proxy.auth_url
        site.write("clouds.yaml", json.dumps(clouds))
        site.environment.pop("OS_CLIENT_CONFIG_FILE")
        yield proxy
        proxy.heal()
        site.run("destroy", "--yes", "--allow-destroy")
        (site.path / ".moorage").rename(site.path / ".destroyed")


def test_a_refusal_or_an_outage_moves_on_and_a_silent_cloud_is_never_empty(site, shaky):
    site.write("site.yaml", WEB.replace("cloud: lab-other", "cloud: [shaky, lab-other]"))
    shaky.inject("POST", "/servers$", after_effect(None))
    shaky.inject("POST", "/servers$", refuse(403, "Quota exceeded for instances"))
    result = site.apply()
    assert any("Quota exceeded" in warning for warning in result["warnings"])
    with connect() as first:
        assert len(first.servers.list()) == len(site.servers()) == 1
        assert len(first.floating_ips.list()) == 1

    shaky.inject("POST", "/auth/tokens$", refuse(503), times=1000)
    site.edit("count: 2", "count: 3")
    result = site.apply(status=1)
    assert steps(result, "failed", "") == [("cloud:shaky", "look", "")]
    assert [it for it in steps(result, "changed") if it[2] == "server"] == [("web-3", "create", "server")]
    assert len(steps(result, "changed", "app")) == 3 and len(site.servers()) == 2
    site.run("destroy", "--yes", "--allow-destroy", status=1)
    assert not site.servers()


@pytest.fixture
def run(site, monkeypatch):
    """Gives the actions of a site with one server."""
    site.write("site.yaml", web("volumes: [{size: 5}]").replace("count: 2", "count: 1"))
    monkeypatch.setenv("MOORAGE_KEY_FILE", site.environment["MOORAGE_KEY_FILE"])

    def run(verb, **options):
        with Site(site.path) as opened:
            return getattr(opened, verb)(**options)

    return lambda verb, **options: lambda: run(verb, **options)


def assert_one_of_each(site, result):
    kinds = ("servers", "volumes", "floating_ips", "keypairs", "routers")
    counts = {kind: len(getattr(site.cloud, kind).list()) for kind in kinds}
    assert counts == dict.fromkeys(kinds, 1), counts
    assert [step for step in result["steps"] if step["state"] != "changed"] == []


def test_a_death_at_each_request_and_record_leaves_one_server_and_then_none(site, run):
    def likeness(point):
        recorded = point.when == "after" and point.effect.startswith("swap root") and "machines:" in point.effect
        return point._replace(nth=0) if recorded else point if point.place == "http" else None

    making, result = in_a_chain(run("apply"), likeness)
    assert sum(point.effect.endswith("/servers") for point in making) == 2
    assert_one_of_each(site, result)
    destroying, result = in_a_chain(run("destroy", allow_destroy=True), likeness)
    assert len(destroying) >= 14 and (result["failed"], result["blocked"], result["deferred"]) == (0, 0, 0)
    places = Counter(point.place for point in making + destroying)
    print(places)
    assert places["store"] >= 2


def test_a_death_at_each_record_of_a_new_host_key_or_user_locks_nobody_out(site, run):
    def recorded(point):
        return point if point.place == "store" and "machines:" in point.effect else None

    in_a_chain(run("apply"), recorded)
    assert_has_its_own_host_key(site.servers()["shop-web-1"])
    site.edit("    labels", "    ssh: {user: deploy}\n    labels")
    deaths, result = in_a_chain(run("apply", allow_destroy=True), recorded)
    assert deaths and (result["failed"], result["blocked"], result["deferred"]) == (0, 0, 0)
    assert site.ssh("web-1", "sh", "-c", "id -un; sudo cat ~moorage/.ssh/authorized_keys") == "deploy\n"


def test_the_checker_finds_a_server_that_is_known_only_by_its_reply(site, run):
    made, create, listed = set(), Servers.create, Servers.list

    def noting(servers, *args, **fields):
        made.add((server := create(servers, *args, **fields)).id)
        return server

    def lost_reply(point):
        return "once" if point.when == "after" and point.effect.endswith("/servers") else None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Servers, "create", noting)
        patch.setattr(Servers, "list", lambda *args, **given: [it for it in listed(*args, **given) if it.id in made])
        _, result = in_a_chain(run("apply"), lost_reply)
    with pytest.raises(AssertionError, match="'servers': 2"):
        assert_one_of_each(site, result)
    for server in site.cloud.servers.list():
        site.cloud.servers.delete(server)


def test_an_empty_project_becomes_a_cluster_that_grows_and_shrinks(site):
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


def test_ceph_stays_available_while_its_hosts_are_resized(site):
    site.write("site.yaml", CEPH.replace("{ram: 4096, vcpus: 2}", "small"))
    site.apply()
    before = site.servers()
    site.edit("flavor: small", "flavor: medium")
    done = [(it["action"], it["host"]) for it in site.apply()["steps"] if it["action"] in ("set", "resize", "unset")]
    assert [action for action, _ in done] == ["set", "resize", "unset"] * 3, done
    assert all(it.flavor == "medium" and it.id == before[name].id for name, it in site.servers().items())
    site.assert_healthy(3, "storage-1")


def test_ceph_outlives_the_replacement_of_every_host_and_the_loss_of_one(site):
    site.write("site.yaml", CEPH)
    site.apply()
    site.ssh("storage-1", "sudo", "rados", "-p", "notes", "put", "kept", "/etc/machine-id")
    kept, before = site.ssh("storage-1", "cat", "/etc/machine-id"), site.servers()

    site.edit("debian-12", "debian-12-next")
    site.apply("--allow-destroy")
    assert all(it.image == "debian-12-next" and it.id != before[name].id for name, it in site.servers().items())
    site.assert_healthy(3, "storage-1")

    site.cloud.servers.delete("demo-storage-2")
    refused = site.apply(status=3)
    assert ("remove", "release storage-2") in [it[1:] for it in steps(refused, "blocked", "ceph")], refused["steps"]
    assert len(site.servers()) == 2
    site.apply("--allow-destroy", "storage-2")
    site.assert_healthy(3, "storage-1")
    assert site.ceph("quorum_status")["quorum"] == [0, 1, 2]
    assert site.ssh("storage-2", "sudo", "rados", "-p", "notes", "get", "kept", "-") == kept

    site.edit("count: 3", "count: 2")
    site.edit("---\n", "---\nservice_type: mon\nplacement: {label: ceph}\n---\n")
    (refused,) = (it for it in site.run("plan")["steps"] if it["task"] == "release storage-3")
    assert "needs OSDs in 3 of 'host', and 2 would be left" in refused["reason"]

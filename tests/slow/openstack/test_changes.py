"""A cloud whose first apply was killed five times, and changes to it under a client."""

import pytest

from tests.ceph.live import outcomes

pytestmark = pytest.mark.slow
CONTROL = ("h1", "h2", "h3")


def restarts(result):
    return [(step["host"], step["component"]) for step in result["steps"] if step["action"] == "restart"]


def test_it_converges_with_clusters_and_a_guest_on_ceph_that_gets_its_metadata(cloud, lab):
    assert cloud.apply()["changed"] == 0
    guest = cloud.get("base.servers.first.id")
    assert [it["id"] for it in cloud.compute("servers")["servers"]] == [guest] == [cloud.guest_page("uuid")]
    assert "parent: cloud_images/" in lab.ssh("h1", f"rbd info cloud_guests/{guest}_disk").stdout
    # The guest has a route to that address only through OVN's own port for it.
    assert guest in cloud.guest_page("fetch?169.254.169.254/openstack/latest/meta_data.json")
    assert lab.ssh("h1", "mariadb -Ne \"show status like 'wsrep_cluster_size'\"").stdout.split()[1] == "3"
    assert lab.ssh("h1", "rabbitmqctl -q eval 'length(rabbit_nodes:list_running()).'").stdout.strip() == "3"
    status = lab.ssh("h1", "ovn-appctl -t /run/ovn/ovnsb_db.ctl cluster/status OVN_Southbound").stdout
    assert status.count(" at ssl:") == 3


def test_an_option_restarts_only_its_service_one_host_at_a_time(cloud):
    with cloud.calling() as faults:
        cloud.run("set", "cloud_glance.options={DEFAULT: {api_limit_max: 500}}")
        result = cloud.apply()
    assert restarts(result) == [(host, "cloud_glance") for host in CONTROL]
    assert [step["host"] for step in result["steps"]] == [host for host in CONTROL for _ in ("config", "apis")]
    assert faults == []


def test_a_misspelt_option_stops_before_the_first_restart(cloud):
    cloud.run("set", "cloud_placement.options={DEFAULT: {degub: true}}")
    result = cloud.apply(status=1)
    cloud.run("unset", "cloud_placement.options")
    (failed,) = outcomes(result, "failed").values()
    assert "has no option degub; did you mean debug?" in failed["output"]
    assert result["changed"] == cloud.apply()["changed"] == 0


def test_new_keys_for_keystone_refuse_no_token_and_restart_nothing(cloud, lab):
    with cloud.calling() as faults:
        cloud.run("rotate", "cloud.fernet_key")
        cloud.run("rotate", "cloud.credential_key")
        assert restarts(cloud.apply()) == []
    assert faults == []
    listings = {lab.ssh(host, "cd /var/lib/keystone-keys/fernet-keys; sha256sum *").stdout for host in CONTROL}
    ((staged, old, new),) = [[line.split()[0] for line in it.splitlines()] for it in listings]
    assert staged == new != old


def test_a_databases_and_a_services_password_restart_only_what_logs_in_with_them(cloud):
    with cloud.calling():
        cloud.run("rotate", "cloud_database.passwords.glance")
        cloud.run("rotate", "cloud.service_passwords.placement")
        result = cloud.apply()
    assert {component for _, component in restarts(result)} == {"cloud_glance", "cloud_placement"}
    cloud.boot_another()


def test_a_new_ceph_key_reaches_a_running_guest_by_moving_it(cloud):
    boot = cloud.guest_page()
    with cloud.calling() as faults:
        cloud.run("rotate", "ceph.clients.cloud_disks.key")
        result = cloud.apply()
    assert {component for _, component in restarts(result)} == {"cloud_libvirt", "cloud_cinder", "cloud_compute"}
    assert "ceph_key" in {task for _, task in outcomes(result, "changed")}
    assert (cloud.guest_page(), faults) == (boot, [])


def test_taking_the_module_out_deletes_nothing_without_a_grant(cloud):
    text = (cloud.path / "site.yaml").read_text()
    cloud.write("site.yaml", text[: text.index("components:")] + text[text.index("---") :])
    steps = cloud.run("plan")["steps"]
    cloud.write("site.yaml", text)
    harmful = [step for step in steps if step["action"] in ("stop", "remove", "delete") and step["state"] == "ready"]
    assert [(step["component"], step["task"]) for step in harmful] == []
    assert {"base.servers.first", "cloud_database", "pool/cloud_volumes"} <= {step.get("destroys") for step in steps}

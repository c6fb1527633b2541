"""Keys that are given, adopted and rotated on a real cluster."""

import pytest

from tests.ceph.clients import Writer
from tests.ceph.live import eventually, outcomes, three_osds, wait_for_osds
from tests.lab.conftest import RELEASE

HOSTS = ("h1", "h2", "h3")
CLIENTS = """\
  clients:
    app: {caps: {mon: allow r}}
    kernel: {caps: {mon: allow r}, key_type: aes}
    theirs: {caps: {mon: allow r}, adopt: true}
    given: {caps: {mon: allow r}, key: "{{ vault.key }}"}
"""
VAULT = "components: {vault: {settings: {key: {type: string, secret: true, from: {file: given.key}}}}}"
SERVICES = """
service_type: mds
service_id: home
placement: {hosts: [h1, h2]}
---
service_type: rgw
service_id: s3
placement: {hosts: [h3]}
---
service_type: crash
"""


@pytest.fixture
def site(snapshots, tmp_path):
    return snapshots.site(three_osds, tmp_path)


def logs_in(site, name, key):
    command = f"ceph --connect-timeout 20 --id {name} --keyring /dev/null --key {key} fsid"
    return site.lab.ssh("h2", command, check=False).returncode == 0


def linked_keys(site):
    return {name: it["key"] for name, it in site.run("get", "ceph.clients", "--reveal").items()}


def cluster_keys(site):
    return {entry["entity"]: entry["key"] for entry in site.ceph("auth ls")["auth_dump"]}


def crashes(lab):
    return "".join(lab.ssh(host, "find /var/lib/ceph/crash -name meta | xargs -r cat").stdout for host in HOSTS)


def test_clients_keys(site, lab):
    theirs = lab.ssh("h1", "ceph auth get-or-create-key client.theirs mon 'allow r'").stdout.strip()
    given = lab.ssh("h1", "ceph-authtool --gen-print-key").stdout.strip()
    site.write("given.key", f"{given}\n")
    site.write("vault.yaml", VAULT)
    site.edit("  pools:\n", f"{CLIENTS}  pools:\n")
    site.apply()
    old = linked_keys(site)
    assert (old["theirs"], old["given"]) == (theirs, given)
    assert (old["kernel"][:2], old["app"][:2]) == ("AQ", "Ag" if RELEASE == 20 else "AQ")
    assert [name for name, key in old.items() if not logs_in(site, name, key)] == []

    site.run("rotate", "ceph.clients.app.key")
    site.run("rotate", "ceph.clients.kernel.key")
    site.apply("--component", "ceph")
    new = linked_keys(site)
    assert (new["app"] != old["app"], new["kernel"] != old["kernel"], new["kernel"][:2]) == (True, True, "AQ")
    assert logs_in(site, "app", old["app"]) == (RELEASE > 16)
    site.apply()
    assert [logs_in(site, name, keys[name]) for keys in (old, new) for name in ("app", "kernel")] == [0, 0, 1, 1]

    # Taking a line out changes no key. With the last old key, the old type goes.
    site.edit(", adopt: true", "")
    site.edit(', key: "{{ vault.key }}"', "")
    site.edit("    kernel: {caps: {mon: allow r}, key_type: aes}\n", "")
    site.apply("--allow-destroy", "client/kernel")
    assert [linked_keys(site)[name] for name in ("theirs", "given")] == [theirs, given]
    assert [cluster_keys(site)[f"client.{name}"] for name in ("theirs", "given")] == [theirs, given]
    site.assert_healthy(3)
    assert [key for key in (*old.values(), *new.values()) if key in site.transcript] == []


def test_daemons_and_the_administrator_get_new_keys_under_a_writing_client(site, lab):
    site.write("services.yaml", SERVICES)
    site.apply()
    before, writer = cluster_keys(site), Writer(lab)
    site.run("rotate", "ceph.daemon_keys")
    restarted = [step["task"] for step in site.apply()["steps"] if step["action"] == "restart"]
    assert writer.finish()["objects"] > 20
    assert len(restarted) == len(set(restarted)) == 2 + 3 + 2 + 1 + 3 + (3 if RELEASE == 20 else 0)
    site.run("rotate", "ceph.admin_key")
    assert ("h1", "client.admin") in outcomes(site.apply(), "changed")
    after = cluster_keys(site)
    assert [entity for entity, key in before.items() if after[entity] == key] == []
    assert not logs_in(site, "admin", before["client.admin"])

    assert crashes(lab) == ""

    epoch = site.ceph("osd dump")["epoch"]
    lab.control("cut", *HOSTS)
    lab.control("boot", *HOSTS)
    wait_for_osds(lab, "h1", epoch)
    assert site.apply()["changed"] == 0
    print(lab.ssh("h1", "ceph health detail").stdout, crashes(lab))
    eventually(lambda: site.ceph("health")["status"] == "HEALTH_OK", 60)
    assert [key for key in after.values() if key in site.transcript] == []

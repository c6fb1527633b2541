"""S3's users, quotas and buckets with boto3, and CHAP with libiscsi, on a cluster of one host."""

import json
import shlex
import subprocess

import pytest

from tests.ceph.clients import install
from tests.ceph.live import LiveSite, one_host, outcomes, places_with, reporting

SITE = """
  s3:
    users:
      app: {gateway: s3, display_name: Web shop, email: Shop@example.org, quota: {size: 1G}}
      west: {gateway: west}
    buckets:
      assets: {owner: app, quota: {objects: 2}}
      scratch: {owner: app}
      far: {owner: west}
components:
  shop:
    placement: {hosts: [h1]}
    settings:
      login: {link: "{{ ceph.s3.users.app }}"}
    tasks:
      - name: keys
        file: {path: /etc/shop.json, mode: "0600", content: "{{ self.login | tojson }}"}
---
service_type: rgw
service_id: s3
spec: {rgw_frontend_port: 8080}
---
service_type: rgw
service_id: west
spec: {rgw_realm: west, rgw_frontend_port: 8443, ssl: true, generate_cert: true}
---
service_type: iscsi
service_id: disks
spec:
  images: {one: 64M}
  initiators: ["*"]
  chap: {user: hosts}
  mutual_chap: {user: target}
"""
CLIENT = """
import boto3, botocore, json, sys
url, keys, action, arguments = json.load(sys.stdin)
s3 = boto3.client("s3", endpoint_url=url, verify=False, region_name="us-east-1",
    aws_access_key_id=keys["access_key"], aws_secret_access_key=keys["secret_key"])
try:
    answer = getattr(s3, action)(**arguments)
    print(answer["Body"].read().decode() if "Body" in answer else "done", end="")
except botocore.exceptions.ClientError as error:
    print(error.response["Error"]["Code"], end="")
"""
TARGET = "iscsi://127.0.0.1/iqn.2001-07.com.ceph:disks/1"
LOGS = "journalctl -n 40 -u ceph-iscsi.disks; tail -n 20 /var/log/ceph/*rgw*.log"


def on_host(lab, command, text):
    """Run a command with a secret on its standard input, and so in no process's arguments."""
    words = ["ssh", "-F", str(lab.ssh_config), "h1", command]
    return subprocess.run(words, input=text, capture_output=True, text=True, timeout=90)


def s3(lab, keys, action, url="http://127.0.0.1:8080", **arguments):
    ran = on_host(lab, f"python3 -c {shlex.quote(CLIENT)}", json.dumps([url, keys, action, arguments]))
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def logs_in(lab, chap=None, mutual=None):
    names = {"LIBISCSI_CHAP": chap, "LIBISCSI_CHAP_TARGET": mutual}
    exports = [
        f"export {name}_USERNAME={it['user']} {name}_PASSWORD={it['password']}" for name, it in names.items() if it
    ]
    return (
        "RETURNED LOGICAL BLOCK" in on_host(lab, "sh", "\n".join([*exports, f"iscsi-readcapacity16 {TARGET}"])).stdout
    )


def keys_of(site, user):
    return site.run("get", f"ceph.s3.users.{user}", "--reveal")


def accounts(site):
    return site.run("get", "ceph.iscsi.disks", "--reveal")


@pytest.fixture(scope="module")
def built(lab, tmp_path_factory):
    lab.fresh("--count", "1")
    install(lab, "h1", "python3-boto3")
    site = LiveSite(lab, tmp_path_factory.mktemp("s3"))
    site.write("site.yaml", one_host(lab, "h1", SITE))
    with reporting(lab, ("h1",), LOGS):
        site.apply()
    return site


@pytest.fixture
def site(built, lab):
    """The site, with its file as it was first applied."""
    built.write("site.yaml", one_host(lab, "h1", SITE))
    return built


def test_a_client_uses_the_linked_keys_up_to_the_quota(site, lab):
    keys = json.loads(lab.ssh("h1", "cat /etc/shop.json").stdout)
    assert keys == keys_of(site, "app")
    answers = [s3(lab, keys, "put_object", Bucket="assets", Key=name, Body="harbour") for name in "abc"]
    assert answers == ["done", "done", "QuotaExceeded"]
    assert s3(lab, keys, "get_object", Bucket="assets", Key="a") == "harbour"
    assert (
        s3(lab, keys_of(site, "west"), "put_object", "https://127.0.0.1:8443", Bucket="far", Key="a", Body="quay")
        == "done"
    )
    # A gateway makes its pool of data at the first write, and until that is active no plan can see the users.
    assert site.apply()["changed"] == 0
    assert site.run("plan")["steps"] == []


def test_chap_both_ways(site, lab):
    chap, mutual = accounts(site).values()
    wrong = {"password": "not-the-password"}
    with reporting(lab, ("h1",), LOGS):
        assert logs_in(lab, chap, mutual)
    assert not logs_in(lab)
    assert not logs_in(lab, chap | wrong)
    assert not logs_in(lab, chap, mutual | wrong)
    assert lab.ssh("h1", "stat -c %a:%U /etc/ceph/iscsi.disks.accounts.json").stdout == "600:root\n"


def test_rotation_reaches_what_links_and_ends_the_old_secrets(site, lab):
    old_keys, old_chap = keys_of(site, "app"), accounts(site)["chap"]
    site.run("rotate", "ceph.s3.users.app.secret_key")
    site.run("rotate", "ceph.iscsi.disks.chap.password")
    site.apply("--component", "ceph")
    new_keys, new_chap = keys_of(site, "app"), accounts(site)["chap"]
    assert [s3(lab, keys, "list_buckets") for keys in (old_keys, new_keys)] == ["done", "done"]
    assert [step["task"] for step in site.apply()["steps"]] == ["keys", "old keys of s3 user app"]
    assert json.loads(lab.ssh("h1", "cat /etc/shop.json").stdout) == new_keys
    assert s3(lab, old_keys, "list_buckets") in ("InvalidAccessKeyId", "AccessDenied")
    assert s3(lab, new_keys, "put_object", Bucket="scratch", Key="a", Body="a") == "done"
    assert s3(lab, new_keys, "delete_object", Bucket="scratch", Key="a") == "done"
    assert [logs_in(lab, chap) for chap in (old_chap, new_chap)] == [False, True]
    hidden = [*old_keys.values(), *new_keys.values(), old_chap["password"], new_chap["password"]]
    assert places_with([old_keys["secret_key"], *hidden[3:]], lab, {"h1": site}) == []


def test_a_rebuilt_store_has_the_secrets_that_are_in_use(site):
    before = keys_of(site, "app"), accounts(site)
    # No host has the authority's private key.
    assert [it["what"] for it in site.lose_store_and_recover(status=3)["missing"]] == ["the value of ceph.authority"]
    assert site.apply(status=3)["changed"] == 0
    site.apply("--allow-destroy", "secret/ceph.authority")
    assert (keys_of(site, "app"), accounts(site)) == before


def test_a_user_who_was_there_keeps_its_keys_and_its_bucket(site, lab):
    (theirs,) = json.loads(lab.ssh("h1", "radosgw-admin user create --uid old --display-name Old").stdout)["keys"]
    assert s3(lab, theirs, "create_bucket", Bucket="old-files") == "done"
    site.edit("      west:", "      old: {gateway: s3, max_buckets: 5}\n      west:")
    site.edit("      far:", "      old-files: {owner: app}\n      far:")
    assert "it belongs to old" in outcomes(site.apply(status=3), "blocked")["h1", "bucket old-files"]["reason"]
    assert keys_of(site, "old") == {part: theirs[part] for part in ("access_key", "secret_key")}
    site.edit("old-files: {owner: app}", "old-files: {owner: old}")
    assert site.apply()["changed"] == 0

    site.write("site.yaml", one_host(lab, "h1", SITE))
    site.apply("--allow-destroy", "s3-user/old", "--allow-destroy", "bucket/old-files")
    assert "old" not in json.loads(lab.ssh("h1", "radosgw-admin user list").stdout)


def test_what_is_taken_out_goes_only_under_its_grant(site, lab):
    keys = keys_of(site, "app")
    s3(lab, keys, "put_object", Bucket="assets", Key="a", Body="harbour")
    site.edit("      assets: {owner: app, quota: {objects: 2}}\n      scratch: {owner: app}\n", "")
    site.edit(", quota: {size: 1G}", "")
    site.edit("  chap: {user: hosts}\n  mutual_chap: {user: target}\n", "")
    result = site.apply("--allow-destroy", "bucket/scratch", status=3)
    grants = {step["reason"].split()[-1] for step in outcomes(result, "blocked").values()}
    assert grants == {"objects/assets", "quota/user/app", "chap/iscsi.disks"}
    assert s3(lab, keys, "get_object", Bucket="assets", Key="a") == "harbour"
    assert not logs_in(lab)

    site.apply("--allow-destroy")
    assert json.loads(lab.ssh("h1", "radosgw-admin bucket list").stdout) == []
    assert logs_in(lab)
    assert "accounts" not in lab.ssh("h1", "ls /etc/ceph").stdout
    assert site.run("plan")["steps"] == []

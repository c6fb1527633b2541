"""Ingress and TLS, with a real S3 client and a real NFS client. h1 and h2 are the gateways' hosts."""

import json
from itertools import pairwise

import pytest

from tests.ceph.live import SMALL, LiveSite, eventually, outcomes
from tests.certificates import issued
from tests.lab.conftest import RELEASE
from tests.slow.test_library_web import HOSTS, body, holders

S3, NFS = "10.213.0.100", "10.213.0.101"
GATEWAYS = ["h1", "h2"]
GIVEN = issued(S3, *HOSTS.values())
ON_ONE_HOST = {"osd_pool_default_size": 1, "mon_warn_on_pool_no_redundancy": False}
# Ganesha 4, which Debian 12 has, does not know the PROXY protocol.
PROXY_PROTOCOL = RELEASE > 16
WRITER = f"""
import io, itertools, os, time, boto3, botocore.config
s3 = boto3.client(
    "s3", endpoint_url="https://{S3}", verify="/root/ca.crt", region_name="default",
    aws_access_key_id="access", aws_secret_access_key="secret",
    config=botocore.config.Config(connect_timeout=5, read_timeout=20, retries=dict(mode="standard", max_attempts=8)),
)
s3.create_bucket(Bucket="box")
for number in itertools.count():
    content = os.urandom(50000)
    s3.put_object(Bucket="box", Key=str(number), Body=content)
    # Unlike get_object, this asks again when an answer is cut off half way.
    s3.download_fileobj("box", str(number), copy := io.BytesIO())
    assert copy.getvalue() == content
    print(time.time(), flush=True)
    time.sleep(0.3)
"""


def spec(name, hosts, **own):
    kind, _, identifier = name.partition(".")
    named = {"service_id": identifier} if identifier else {}
    return json.dumps({"service_type": kind, **named, "placement": {"hosts": hosts}, "spec": own}) + "\n---\n"


def declare_s3(site, gateway, ingress):
    ports = {"frontend_port": 443, "monitor_port": 1967}
    front = spec("ingress.rgw.s3", GATEWAYS, backend_service="rgw.s3", virtual_ip=f"{S3}/24", **ports, **ingress)
    site.write("s3.yaml", spec("rgw.s3", GATEWAYS, rgw_frontend_port=8443, ssl=True, **gateway) + front)


def declare_nfs(site):
    """With the PROXY protocol, the export admits only the client."""
    clients = [HOSTS["h3"]] if PROXY_PROTOCOL else list(HOSTS.values())
    exports = [{"filesystem": "home", "clients": clients, "root_squash": False}]
    protocol = {"enable_haproxy_protocol": PROXY_PROTOCOL}
    ports = {"frontend_port": 2049, "monitor_port": 9049, "first_virtual_router_id": 60}
    servers = spec("nfs.files", GATEWAYS, port=12049, exports=exports, **protocol)
    front = spec("ingress.nfs.files", GATEWAYS, backend_service="nfs.files", virtual_ip=NFS, **ports, **protocol)
    site.write("nfs.yaml", spec("mds.home", ["h3"]) + servers + front)


@pytest.fixture
def site(lab, tmp_path):
    """Without a cluster yet."""
    lab.fresh()
    yield LiveSite(lab, tmp_path)
    units = "-u 'moorage-*' -u 'ceph-radosgw@*' -u 'ceph-nfs*' -u writer"
    for host in HOSTS:
        journal = f"journalctl --no-pager {units} | grep -v 'HTTP/1' | cut -c1-250 | tail -40"
        print(lab.ssh(host, journal, check=False).stdout)


def declare_cluster(site, hosts, **options):
    config = json.loads(SMALL)
    config["global"] |= options
    cluster = json.dumps({"include": [str(site.lab.hosts_file)], "ceph": {"config": config}})
    osds = spec("osd.all", hosts, data_devices={"all": True, "limit": 1})
    site.write("site.yaml", f"{cluster}\n---\n{osds}")


def test_gateways_on_hosts_of_their_own(site, lab):
    declare_cluster(site, ["h3"], **ON_ONE_HOST)
    declare_s3(site, {"generate_cert": True}, {"ssl_cert": GIVEN.certificate + GIVEN.key})
    declare_nfs(site)
    check_an_address_outside_the_network_changes_nothing(site, lab)
    site.apply()
    ca = site.run("get", "ceph.ca", "--reveal")
    assert all("ListAllMyBuckets" in body(HOSTS[host], 8443, ca=ca) for host in GATEWAYS)
    assert all("haproxy_server_status" in body(address, 1967, "/metrics") for address in (S3, HOSTS["h2"]))
    assert site.apply()["changed"] == 0
    lab.ssh("h3", "ceph-fuse --client_fs home /mnt && cp /etc/hostname /mnt/name && umount /mnt")
    check_nfs_is_served(lab)
    check_a_client_goes_on_through_each_power_cut(site, lab)
    check_the_two_change_certificates(site, ca)
    check_nfs_is_served(lab)
    assert GIVEN.key.splitlines()[1] not in site.transcript + json.dumps(site.run("orch", "ls"))


def test_gateways_beside_monitors_and_osds(site, lab):
    declare_cluster(site, list(HOSTS))
    declare_s3(site, {"generate_cert": True}, {"ssl_cert": GIVEN.certificate, "ssl_key": GIVEN.key})
    site.apply()
    check_a_client_goes_on_through_each_power_cut(site, lab)


def check_an_address_outside_the_network_changes_nothing(site, lab):
    site.edit(S3, "10.213.1.100", "s3.yaml")
    said = site.refusal("apply", "--yes")
    assert "s3.yaml:3: " in said and "10.213.1.100/24 is not in a network of h1" in said
    assert lab.ssh("h3", "ls /etc/ceph/ceph.conf", check=False).returncode
    site.edit("10.213.1.100", S3, "s3.yaml")


def check_nfs_is_served(lab):
    def read(host):
        return lab.ssh(host, f"timeout 20 nfs-cat 'nfs://{NFS}/home/name?version=4'", check=False).stdout

    # A server that has just started opens no file for up to 90 s.
    eventually(lambda: read("h3") == "h3\n", 120)
    if PROXY_PROTOCOL:
        assert read("h1") == ""


def check_a_client_goes_on_through_each_power_cut(site, lab):
    def rounds():
        assert not lab.ssh("h3", "systemctl is-active writer", check=False).returncode, "the client has failed"
        return [float(line) for line in lab.ssh("h3", "cat /root/rounds").stdout.split()]

    def goes_on():
        before = len(rounds())
        eventually(lambda: len(rounds()) > before + 10, 150)

    lab.ssh("h3", "apt-get update && apt-get install --yes --no-install-recommends python3-boto3", timeout=200)
    lab.ssh("h3", "radosgw-admin user create --uid test --display-name test --access-key access --secret-key secret")
    lab.ssh("h3", f"cat > writer.py <<'END'\n{WRITER}END\ncat > ca.crt <<'END'\n{GIVEN.ca}END\ntouch rounds")
    lab.ssh("h3", "systemd-run --unit writer sh -c 'exec python3 /root/writer.py >> /root/rounds'")
    goes_on()
    for host, other in (GATEWAYS, GATEWAYS[::-1]):
        assert holders(lab, S3, GATEWAYS) == [host]
        lab.control("cut", host)
        goes_on()
        assert holders(lab, S3, [other]) == [other]
        lab.control("boot", host)
        assert site.apply()["changed"] == 0
    times = rounds()
    lab.ssh("h3", "systemctl stop writer")
    pauses = sorted(round(later - earlier, 1) for earlier, later in pairwise(times))
    print(f"{len(times)} objects were written and read. The longest pauses: {pauses[-4:]} s")


def check_the_two_change_certificates(site, ca):
    declare_s3(site, {"rgw_frontend_ssl_certificate": GIVEN.key + GIVEN.certificate}, {"ssl": True})
    assert {("h1", "rgw.s3.h1"), ("h2", "rgw.s3.h2")} <= outcomes(site.apply(), "changed").keys()
    assert all("ListAllMyBuckets" in body(HOSTS[host], 8443, ca=GIVEN.ca) for host in GATEWAYS)
    eventually(lambda: "ListAllMyBuckets" in body(S3, 443, ca=ca), 20)
    assert site.apply()["changed"] == 0

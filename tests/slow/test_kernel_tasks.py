"""The tasks that change the kernel, on the lab's guest, which has one of its own."""

import subprocess

import pytest

from lab.hostlab import repository
from tests.apply.support import grants
from tests.ceph.guest import Guest
from tests.crashes.support import failure
from tests.lab.conftest import SYSTEM
from tests.lab.test_system_tasks import Host
from tests.support import until

# A client in a network namespace of the guest, and two ports that listen. networkd would take the link over.
NETWORK = """
mkdir -p /run/systemd/network
printf '[Match]\\nName=near\\n[Link]\\nUnmanaged=yes\\n' > /run/systemd/network/00-near.network
networkctl reload
ip netns add client
ip link add near type veth peer far netns client
ip address add 10.99.0.1/24 dev near; ip link set near up
ip -n client address add 10.99.0.2/24 dev far; ip -n client link set far up
systemd-run -q systemd-socket-activate --accept -l 0.0.0.0:81 -l 0.0.0.0:82 true
"""
OPEN_PORTS = 'for p in 81 82; do ip netns exec client timeout 20 bash -c ": </dev/tcp/10.99.0.1/$p" && echo $p; done'
PORT_RANGE = "sysctl -n net.ipv4.ip_local_port_range"
TASKS = {
    "range": "sysctl: {name: net.ipv4.ip_local_port_range, value: 20000 60000}",
    "disk": "mount: {path: /srv/data, src: LABEL=data, fstype: xfs, opts: noatime}",
    "ssh": "nftables: {rule: tcp dport 22 accept}",
    "rest": "nftables: {rule: reject}",
    "web": "nftables: {rule: tcp dport 81 accept}",
}


@pytest.fixture(scope="module")
def guest(lab, tmp_path_factory):
    guest, debs = Guest(lab), tmp_path_factory.mktemp("packages") / "debs"
    repository.download(debs, SYSTEM, ("nftables", "libnftables1", "libnftnl11", "libjansson4"))
    subprocess.run(["scp", "-qrF", guest.lab.ssh_config, debs, "guest:/tmp"], check=True, timeout=120)
    guest.shell("dpkg --install --no-triggers --skip-same-version /tmp/debs/*.deb; mkfs.xfs -q -L data /dev/vdb")
    yield guest
    lab.control("down")
    lab.special = True


@pytest.fixture
def host(guest, box):
    host = Host(guest.lab, box.write(guest.include, "hosts.yaml"), "guest")
    yield host
    box.destroy()


def test_what_the_kernel_refuses_or_would_lock_us_out_is_not_kept(host):
    tasks = {
        "a": TASKS["rest"],
        "b": "nftables: {rule: tcp port 1 accept}",
        "c": "sysctl: {name: vm.swappiness, value: x}",
    }
    components = (
        f"{name}: {{placement: {{hosts: [guest]}}, tasks: [{{name: t, {it}}}]}}" for name, it in tasks.items()
    )
    steps = host.site.write(f"components: {{{', '.join(components)}}}").apply()["steps"]
    for step, reason in zip(steps, ("would lock SSH out", "nft refuses", "the kernel refuses"), strict=True):
        assert reason in failure({"steps": [step]})
    assert "moorage" not in host.sh("nft list ruleset; ls /etc/sysctl.d /etc/systemd/system")


def test_drift_is_repaired_and_all_is_put_back(guest, host):
    before = host.sh(PORT_RANGE)
    guest.shell(NETWORK)
    until(lambda: host.sh(OPEN_PORTS) == "81\n82", 60)
    tasks = {name: task for name, task in TASKS.items() if name != "disk"}
    site = host.tasks(**tasks)
    assert host.apply() == {"range": "set", "ssh": "add", "rest": "add", "web": "add"}
    assert (host.sh(OPEN_PORTS), host.sh(PORT_RANGE)) == ("81", "20000\t60000")

    guest.shell("nft flush ruleset; sysctl -w net.ipv4.ip_local_port_range='30000 60000'")
    assert host.sh(OPEN_PORTS) == "81\n82"
    assert host.apply() == {"range": "set", "ssh": "update"}
    guest.shell("systemctl restart nftables; systemctl reload nftables")
    assert host.sh(OPEN_PORTS) == "81"

    assert grants(host.tasks(**{name: it for name, it in tasks.items() if name != "web"}).plan()) == {"app.web"}
    site.destroy()
    assert host.sh(PORT_RANGE) == before
    assert "moorage" not in host.sh("nft list ruleset; ls /etc/sysctl.d /etc/systemd/system /etc/systemd/system/*/")


def test_all_is_back_after_a_boot(guest, host):
    host.tasks(**TASKS)
    host.apply()
    guest.cut_power()
    guest.shell("systemctl is-system-running --wait || true")
    assert host.site.plan()["steps"] == []
    assert "tcp dport 81 accept" in host.sh("nft list ruleset")
    assert host.sh(f"{PORT_RANGE}; findmnt -no SOURCE /srv/data") == "20000\t60000\n/dev/vdb"

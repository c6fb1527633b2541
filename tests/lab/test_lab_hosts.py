"""The lab's own promises."""

import json
from pathlib import Path

import pytest
import yaml

from tests.ceph.live import renew
from tests.support import until

HOSTS = ("h1", "h2", "h3")


@pytest.fixture(scope="module")
def renewed(lab):
    renew(lab)


@pytest.fixture
def fresh(lab, renewed):
    """The lab as a plain `up` makes it, whatever ran before."""
    lab.make_plain()
    return lab


def disks(lab, host):
    return [device["name"] for device in json.loads(lab.ssh(host, "lsblk --json").stdout)["blockdevices"]]


def boot_id(lab, host):
    return lab.ssh(host, "cat /proc/sys/kernel/random/boot_id").stdout


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_runs_systemd(fresh, host):
    output = fresh.ssh(host, "hostname; cat /proc/1/comm; systemctl is-system-running").stdout
    assert output.split() == [host, "systemd", "running"]


def test_the_site_fragment_declares_hosts_with_keys_of_their_own(fresh):
    hosts = yaml.safe_load(fresh.hosts_file.read_text())["hosts"]
    assert tuple(hosts) == HOSTS
    ssh = {"user": "ops", "config": "ssh_config"}
    assert hosts["h1"] == {"address": "10.213.0.11", "labels": ["lab"], "sudo": True, "ssh": ssh}
    keys = {fresh.ssh(host["address"], "cat /etc/ssh/ssh_host_*.pub").stdout for host in hosts.values()}
    assert len(keys) == len(HOSTS)


def test_ops_has_sudo_and_guest_has_not(fresh):
    assert fresh.ssh("ops@h1", "sudo -n whoami").stdout == "root\n"
    assert fresh.ssh("guest@h1", "sudo -n whoami || whoami").stdout == "guest\n"


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_sees_only_its_own_blank_disks(fresh, host):
    names = disks(fresh, host)
    assert len(names) == 2
    assert sorted(fresh.ssh(host, "find /dev -type b -printf '%f\n'").stdout.split()) == names
    for name in names:
        backing = Path(fresh.ssh(host, f"cat /sys/block/{name}/loop/backing_file").stdout.strip())
        assert backing.parent.name == host
        assert (backing.stat().st_size, backing.stat().st_blocks) == (10 * 2**30, 0)
        fresh.ssh(host, f"cmp --bytes=1M /dev/{name} /dev/zero")


def test_there_is_no_way_out(fresh):
    for host in HOSTS:
        assert [route["dst"] for route in json.loads(fresh.ssh(host, "ip -json route").stdout)] == ["10.213.0.0/24"]
        assert fresh.ssh(host, "ip -6 route show default").stdout == ""
    assert Path("/proc/sys/net/ipv4/conf/moorage-hosts/forwarding").read_text() == "0\n"


def test_a_host_has_no_right_to_the_clock_modules_or_kernel_settings(fresh):
    cap_sys_module, cap_sys_time = 1 << 16, 1 << 25
    bounding_set = int(fresh.ssh("h1", "grep CapBnd /proc/1/status").stdout.split()[1], 16)
    assert not bounding_set & (cap_sys_module | cap_sys_time)
    fresh.ssh("h1", "test ! -w /proc/sys/kernel/pid_max && test ! -w /sys/block/loop110/queue/rotational")


def test_packages_come_from_the_lab(fresh):
    fresh.ssh("h3", "! command -v ceph && ! command -v nginx && ! command -v hello")
    fresh.ssh("h3", "apt-get update --error-on=any && apt-get install --simulate ceph-osd radosgw nginx-light")
    assert fresh.ssh("h3", "apt-get install --yes hello >&2 && hello").stdout == "Hello, world!\n"
    fresh.ssh("h3", "apt-get purge --yes hello && find /var/lib/apt/lists -type f -delete")


def test_a_second_up_is_harmless(fresh):
    before = [boot_id(fresh, host) for host in HOSTS]
    fresh.control("up")
    assert [boot_id(fresh, host) for host in HOSTS] == before


def test_a_power_cut_keeps_files_and_resets_run_and_dev(fresh):
    disk = f"/dev/{disks(fresh, 'h2')[0]}"
    fresh.ssh("h2", f"touch /root/kept /run/lost && chown guest {disk}")
    fresh.control("cut", "h2")
    status = fresh.control("status", check=False)
    fresh.control("boot", "h2")
    assert status.returncode == 3
    assert status.stdout.splitlines()[1].split()[:3] == ["h2", "10.213.0.12", "off"]
    assert fresh.ssh("h2", f"rm /root/kept && test ! -e /run/lost && stat -c %U {disk}").stdout == "root\n"


def test_an_unknown_host_is_refused_before_any_is_cut(fresh):
    result = fresh.control("cut", "h1", "h9", check=False)
    assert result.returncode == 1
    assert "there is no host h9. Choose from h1, h2, h3." in result.stderr
    fresh.control("status")


def test_a_host_that_reboots_comes_back_with_a_disk_that_was_plugged(lab):
    lab.fresh("--count", "1", system="trixie", ceph=False)
    before, path = boot_id(lab, "h1"), lab.control("plug", "h1").stdout.strip()
    lab.ssh("h1", "reboot", check=False)
    until(lambda: lab.ssh("h1", "cat /proc/sys/kernel/random/boot_id", check=False).stdout not in ("", before), 60)
    assert path.removeprefix("/dev/") in disks(lab, "h1")


def test_a_snapshot_of_mixed_hosts_has_their_files_and_disks_as_they_were(lab):
    lab.fresh("--count", "2", system="bookworm,forky", ceph=False)
    lab.ssh("h2", "echo then | tee /root/word > /dev/loop120")
    lab.control("save", "test-lab")
    try:
        lab.ssh("h2", "echo now. | tee /root/word > /dev/loop120")
        lab.control("restore", "test-lab")
    finally:
        lab.control("forget", "test-lab")
    assert lab.ssh("h2", "cat /root/word; head -c 5 /dev/loop120").stdout == "then\nthen\n"
    codenames = [lab.ssh(host, ". /etc/os-release; echo $VERSION_CODENAME").stdout for host in ("h1", "h2")]
    assert codenames == ["bookworm\n", "forky\n"]
    assert "already exists, and runs forky" in lab.control("up", "--system", "bookworm", check=False).stderr

"""One host's real packages, from Debian 12's Ceph 16 to Debian 13's 18 and Debian 14's 20. No cluster runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.lab.packages.helper import Helper, Refused

pytestmark = pytest.mark.slow

PACKAGES = ["ceph-common", "ceph-base", "ceph-mon", "ceph-osd", "ceph-volume", "radosgw", "nfs-ganesha-ceph", "tgt-rbd"]
# Ceph's units, running a fake. Packages' scripts would restart ceph-mon.service, and start the monitor that is stopped.
FAKE_DAEMONS = """
cd /etc/systemd/system
mkdir ceph-mon@.service.d
printf '[Service]\\nExecStart=\\nExecStart=/bin/sleep infinity\\n' > ceph-mon@.service.d/fake.conf
printf '[Service]\\nExecStart=/bin/sleep infinity\\n' > ceph-mon.service
systemctl daemon-reload
systemctl stop ceph-mon.target
systemctl enable ceph-mon@running ceph-mon@stopped
systemctl start --job-mode=ignore-dependencies ceph-mon@running ceph-mon.service
"""
PROCESSES = "systemctl show --property=MainPID ceph-mon@running ceph-mon@stopped ceph-mon.service"
KILL_APT_MIDWAY = """
timeout 240 sh -c 'until grep -q "status unpacked librados2.* 18" /var/log/dpkg.log; do sleep 0.05; done' &&
kill -KILL $(pgrep -x apt-get) $(pgrep -x dpkg)
"""
WORKING = """
set -e
ceph-volume --help
ganesha.nfsd -v
for library in $(dpkg -L nfs-ganesha-ceph tgt-rbd | grep -E '/(libfsalceph|bs_rbd)\\.so$'); do ldd $library; done
test -z "$(dpkg --audit)"
apt-get check
systemd-run --wait true
"""


@pytest.fixture
def host(lab):
    lab.fresh("--count", "1", system="bookworm")
    with closing(Helper(lab, "h1")) as helper:
        helper.join()
        helper.install(PACKAGES, "16")
    lab.ssh("h1", FAKE_DAEMONS)


def check_upgraded(lab, helper, release, processes):
    """The first check is made by the helper whose Python has been replaced, and the others by new logins."""
    seen = helper.look(PACKAGES)
    assert seen["version"].startswith(f"{release}.") and not seen["half_installed"] and not seen["missing"]
    assert helper.state("ceph-mon@running.service")["stale"]
    assert not helper.upgrade(release)
    assert lab.ssh("h1", PROCESSES).stdout == processes
    assert f"version {release}." in lab.ssh("h1", "ceph --version").stdout
    linked = lab.ssh("h1", WORKING).stdout
    assert "libcephfs.so" in linked and "librbd.so" in linked and "not found" not in linked


def test_two_upgrades_of_which_the_first_is_interrupted(lab, host):
    processes = lab.ssh("h1", PROCESSES).stdout
    lab.control("offer-upgrade", "h1")
    with closing(Helper(lab, "h1")) as helper, ThreadPoolExecutor() as pool:
        assert not helper.state("ceph-mon@running.service")["stale"]
        offers = helper.offers()
        newest = next(iter(offers["offers"]))
        assert newest.startswith("18.") and offers["offers"][newest] == ""
        assert {"libc6", "python3", "openssh-server"} <= set(offers["changes"][newest]["upgraded"])
        assert "libssl3" in offers["changes"][newest]["removed"]
        killer = pool.submit(lab.ssh, "h1", KILL_APT_MIDWAY, timeout=300)
        with pytest.raises(Refused, match="apt cannot install"):
            helper.upgrade("18")
        killer.result()
    with closing(Helper(lab, "h1")) as helper:
        assert helper.look(PACKAGES)["half_installed"]
        assert helper.upgrade("18")
        check_upgraded(lab, helper, "18", processes)
    lab.control("offer-upgrade", "h1")
    with closing(Helper(lab, "h1")) as helper:
        assert helper.upgrade("20")
        check_upgraded(lab, helper, "20", processes)

"""One host with apt, Debian's dnf and rpm, and repositories of fakes. Each test finds no fake installed."""

import shutil
from contextlib import closing

import pytest

from tests.lab.packages.fakes import FOLDER, build_script
from tests.lab.packages.helper import Helper

_RESET = f"""
set -e
systemctl stop ceph-mon@fake.service || true
rm -rf "$(rpm --eval '%_dbpath')" /var/cache/dnf /var/cache/libdnf5 /var/lib/dnf /usr/lib/sysimage/libdnf5
rm -rf /etc/yum.repos.d /etc/pki/rpm-gpg /etc/apt/*/moorage* /etc/apt/sources.list.d/own.list /var/lib/ceph
dpkg --purge fake-backup ceph-mon ceph-common
ln -sf /usr/lib/os-release /etc/os-release
mkdir /etc/yum.repos.d
printf '[base]\\nname=base\\nbaseurl=file://{FOLDER}/base/9/noarch\\ngpgcheck=0\\n' > /etc/yum.repos.d/base.repo
"""
_PASS_FOR_ENTERPRISE_LINUX = f"""
set -e
rm /etc/os-release
printf 'ID="fakelinux"\\nID_LIKE="rhel centos fedora"\\nVERSION_ID="9"\\n' > /etc/os-release
rpm --install --nosignature {FOLDER}/base/9/noarch/fake-release-*.rpm
"""
_SYSTEMS = {"dnf": "bookworm", "dnf5": "forky"}


class Host:
    def __init__(self, lab, helper, site):
        self.lab, self.ceph, self.site = lab, helper, site

    def sh(self, command):
        return self.lab.ssh("h1", command).stdout

    def rpms(self):
        listing = self.sh("rpm --query --all --queryformat '%{NAME}-%{VERSION}\\n'").split()
        return sorted(it for it in listing if not it.startswith(("gpg-pubkey", "fake-release")))

    def task(self, keys, driver="package"):
        """Apply a site with one task. The result is its step, or None if it had nothing to do."""
        task = f"{{name: t, {driver}: {{{keys}}}}}"
        self.site.write(f"components: {{p: {{placement: {{hosts: [h1]}}, tasks: [{task}]}}}}")
        return next(iter(self.site.apply()["steps"]), None)

    def repository(self, url, key="signer", **more):
        return {
            "url": f"file://{FOLDER}/{url}",
            "suite": "",
            "component": "",
            "key": self.sh(f"cat {FOLDER}/{key}.asc"),
        } | more


@pytest.fixture(scope="module", params=["dnf", pytest.param("dnf5", marks=pytest.mark.slow)])
def built(lab, request):
    lab.fresh("--count", "1", system=_SYSTEMS[request.param], ceph=False)
    tools = f"{request.param} rpm createrepo-c gnupg"
    lab.ssh("h1", f"apt-get update && apt-get install --yes --no-install-recommends {tools}", timeout=300)
    lab.ssh("h1", build_script(), timeout=120)


@pytest.fixture
def debian(lab, built, box):
    lab.ssh("h1", _RESET)
    shutil.copy(lab.ssh_config, box.path)
    box.write(lab.hosts_file.read_text(), "hosts.yaml")
    with closing(Helper(lab, "h1")) as helper:
        helper.join()
        yield Host(lab, helper, box)


@pytest.fixture
def enterprise(debian):
    """The same host, but for what its /etc/os-release says."""
    debian.sh(_PASS_FOR_ENTERPRISE_LINUX)
    return debian

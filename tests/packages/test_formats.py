"""Reading what the package managers print, and choosing between them. tests/lab/packages runs the real ones."""

import shutil
import subprocess
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moorage.hosts.remote import apt_formats, dnf_formats
from moorage.hosts.remote.package_manager import Package, Repository, Wanted
from moorage.hosts.remote.packages import MANAGERS, choose_manager, install
from moorage.hosts.remote.system import Failure

APT, DNF = MANAGERS
DEBIAN_VERSIONS = st.from_regex(r"([01]:)?[0-2][01a.+~]{0,4}(-[01a.+~]{1,3})?", fullmatch=True)

DNF4_TABLE = """\
Dependencies resolved.
================================================================================
 Package                  Arch      Version            Repository          Size
================================================================================
Upgrading:
 librados2                x86_64    2:18.2.7-1.el9     moorage-ceph       5.4 k
Installing dependencies:
 ceph-mgr-diskprediction-local
                          noarch    2:18.2.7-1.el9     moorage-ceph-noarch
                                                                          7.4 M
     replacing  python3.9-old.noarch 1.0-1.el9
Removing dependent packages:
 fmt9                     noarch    9-1.el9            @base                0

Transaction Summary
"""
DNF5_TABLE = """\
Package                        Arch   Version        Repository        Size
Removing dependent packages:
 fmt9                          noarch 0:9-1.el9      base           0.0   B
Upgrading:
 librados2                     x86_64 2:18.2.7-1.el9 moorage-ceph   5.4 KiB
   replacing librados2         x86_64 2:18.2.4-1.el9 moorage-ceph   5.4 KiB
Installing dependencies:
 ceph-mgr-diskprediction-local noarch 2:18.2.7-1.el9 moorage-ceph   7.4 MiB
   replacing python3.9-old     noarch 0:1.0-1.el9    base           0.0   B

Transaction Summary:
"""
POLICY = "Package files:\n 100 /var/lib/dpkg/status\n     release a=now\n" + "".join(
    f" 500 http://mirror.example {suite}/main amd64 Packages\n     release o=Debian,a=x,n={suite},l=Debian,c=main\n"
    for suite in ("forky", "trixie-security", "trixie", "bookworm")
)
MADISON = """\
ceph-common | 20.2.4+ds-2 | http://mirror.example forky/main amd64 Packages
ceph-common | 18.2.7+ds-2 | http://mirror.example trixie-security/main amd64 Packages
ceph-common | 18.2.7+ds-1 | http://mirror.example trixie/main amd64 Packages
ceph-common | 16.2.15+ds-0 | http://mirror.example bookworm/main amd64 Packages
"""


@pytest.mark.parametrize(
    ("usable", "release", "chosen"),
    [
        ([DNF, APT], {"ID": "debian"}, APT),
        ([DNF, APT], {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, APT),
        ([APT, DNF], {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, DNF),
        ([DNF], {"ID": "openEuler"}, DNF),
        ([], {"ID": "debian"}, None),
    ],
)
def test_the_distribution_chooses_the_manager(usable, release, chosen):
    assert choose_manager(usable, release) is chosen


def test_a_host_with_no_manager_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("moorage.hosts.remote.programs.search_path", lambda: str(tmp_path))
    with pytest.raises(Failure, match="need a host with apt or dnf, and this one has neither; install them with"):
        install(["hello"])


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")
@settings(max_examples=300)
@given(DEBIAN_VERSIONS, DEBIAN_VERSIONS)
def test_debian_versions_are_ordered_as_dpkg_orders_them(one, other):
    earlier = not subprocess.run(["dpkg", "--compare-versions", one, "lt", other], timeout=10).returncode
    assert (apt_formats.version_key(one) < apt_formats.version_key(other)) == earlier


def test_rpm_versions_are_in_order():
    ordered = [
        "1.0~rc1-1",
        "1.0-1.el9",
        "1.0-1.el9_2",
        "1.0-10",
        "1.0^git1-1",
        "1.0a-1",
        "1.0.1-1",
        "1.10-1",
        "1:0.1-1",
    ]
    for earlier, later in pairwise(ordered):
        assert dnf_formats.version_key(earlier) < dnf_formats.version_key(later)


@pytest.mark.parametrize(
    ("text", "met"),
    [
        *((text, True) for text in ("nginx", "nginx=1.20.1", "nginx=2:1.20.1", "nginx=1.20.1-20.el9", "nginx.x86_64")),
        *((text, False) for text in ("nginx=1.20", "nginx=1:1.20.1", "nginx=1.20.1-2", "nginx:i686", "nginx-core")),
    ],
)
def test_an_rpm_version_may_leave_out_only_whole_parts(text, met):
    package = Package("nginx", "2:1.20.1-20.el9", "x86_64", "nginx", "1.20.1-20.el9")
    assert DNF.satisfies(package, Wanted.parse(text)) == met


@pytest.mark.parametrize("printed", [DNF4_TABLE, DNF5_TABLE], ids=["dnf4", "dnf5"])
def test_a_transaction_of_dnf_is_read(printed):
    assert dnf_formats.read_table(printed) == dnf_formats.Table(
        installs={"librados2": "2:18.2.7-1.el9", "ceph-mgr-diskprediction-local": "2:18.2.7-1.el9"},
        removed=["fmt9"],
        obsoleted=["python3.9-old"],
    )


@pytest.mark.parametrize(
    ("record", "replaced"),
    [
        ({"Provides": "libssl3 (= 3.5.9-1)"}, True),
        ({"Replaces": "other, libssl3"}, True),
        ({"Replaces": "libssl3 (<< 3.1)"}, True),
        ({"Replaces": "libssl3 (<< 3.0)"}, False),
        ({"Replaces": "libssl3-dev", "Breaks": "libssl3"}, False),
    ],
)
def test_a_package_replaces_only_what_it_says(record, replaced):
    assert apt_formats.replaces(record, "libssl3", "3.0.17-1") == replaced


@pytest.mark.parametrize(
    ("version", "codename", "held_back"),
    [
        ("16.2.15+ds-0", "bookworm", ["forky", "trixie"]),
        ("18.2.7+ds-1", "bookworm", ["forky"]),
        ("18.2.7+ds-1", "forky", []),
        ("20.2.4+ds-2", "trixie", []),
    ],
)
def test_dependencies_come_from_no_later_system_than_the_version(version, codename, held_back):
    pin = Package("ceph-common", version, "amd64", "ceph", version)
    assert apt_formats.later_suites(pin, MADISON, POLICY, codename) == held_back


def test_a_flat_repository_has_no_components():
    entry = apt_formats.source_entry(Repository("http://mirror.example/ceph", "KEY"), "./", "/key.asc")
    assert entry.endswith("URIs: http://mirror.example/ceph\nSuites: ./\nSigned-By: /key.asc\n")


@pytest.mark.parametrize(
    ("words", "offline"),
    [
        ("--quiet try-restart ceph-mon.service", True),
        ("--system stop other.service ceph-osd.target", True),
        ("restart ssh.service", False),
        ("daemon-reexec", False),
        ("is-active ceph-mon.target", False),
    ],
)
def test_scripts_reach_systemd_unless_they_would_disturb_a_spared_unit(tmp_path, words, offline):
    (fake := tmp_path / "systemctl").write_text('#!/bin/sh\necho "${SYSTEMD_OFFLINE:-0} $*"\n')
    fake.chmod(0o755)
    command = ["/bin/sh", "-c", apt_formats.systemctl_wrapper(["ceph*", "tgt*"], str(tmp_path)), "sh", *words.split()]
    printed = subprocess.check_output(command, env={"SYSTEMD_OFFLINE": "1"}, text=True, timeout=10)
    assert printed == f"{offline:d} {words}\n"

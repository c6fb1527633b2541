"""`package` tasks and Ceph's packages, through real apt and real dnf. The packages are fakes."""

import base64
import subprocess
import time

import pytest

from lab.hostlab import repository
from tests.crashes.support import failure
from tests.lab.packages.fakes import FOLDER, LONG_NAME
from tests.lab.packages.helper import Refused

CEPH_RPMS = "ceph/$releasever/$basearch"
FAKE_MONITOR = """
printf '[Service]\\nExecStart=/bin/sleep infinity\\n' > /run/systemd/system/ceph-mon@fake.service
systemctl daemon-reload
systemctl start ceph-mon@fake.service
"""
MONITOR_PROCESS = "systemctl show --property=MainPID ceph-mon@fake.service"
FILES = "find /etc /var/lib/apt /var/lib/dnf /var/cache /var/log/dnf* /tmp -type f -printf '%p %T@\\n' 2>&1 | sort"


def with_ceph_rpms(host, packages, version):
    host.ceph.set_repository(host.repository(CEPH_RPMS))
    host.ceph.install(packages, version)


def with_ceph_debs(host, packages, version):
    host.ceph.set_repository(host.repository("debs", suite="fake"))
    host.ceph.install(packages, version)


def test_dnf_installs_a_package_without_what_it_recommends(enterprise):
    assert enterprise.task("names: [fake-app]")["state"] == "changed"
    assert enterprise.rpms() == ["fake-app-1.0", "fake-lib-2.0"]
    assert enterprise.task("names: [fake-app]") is None


def test_dnf_goes_back_to_the_version_that_is_named(enterprise):
    enterprise.task("names: [fake-lib]")
    enterprise.task("names: [fake-lib=1.0]")
    assert enterprise.rpms() == ["fake-lib-1.0"]
    assert enterprise.task("names: [fake-lib=1.0-1.el9]") is None
    assert "dnf cannot install fake-lib=7" in enterprise.task("names: [fake-lib=7]")["reason"]
    for task in ("names: [fake-lib-1.0]", "names: [fake-lib-1.0], state: absent"):
        assert "is a version of fake-lib; write fake-lib=1.0" in enterprise.task(task)["reason"]


def test_dnf_removes_nothing_to_make_room(enterprise):
    enterprise.task("names: [fake-extra, fake-lib]")
    assert "would remove fake-extra" in enterprise.task("names: [Fake_Successor]")["reason"]
    assert "dnf cannot install fake-rival" in enterprise.task("names: [fake-rival]")["reason"]
    assert enterprise.rpms() == ["fake-extra-1.0", "fake-lib-2.0"]


def test_dnf_removes_only_what_is_named(enterprise):
    enterprise.task(f"names: [fake-app, {LONG_NAME}]")
    assert f"would also remove fake-app, {LONG_NAME};" in enterprise.task("names: [fake-lib], state: absent")["reason"]
    enterprise.task(f"names: [fake-app, {LONG_NAME}], state: absent")
    assert enterprise.rpms() == ["fake-lib-2.0"]


def test_dnf_shows_what_a_repository_offers_before_it_is_set(enterprise):
    before = enterprise.sh(FILES)
    seen = enterprise.ceph.look(["ceph-common", "radosgw"], enterprise.repository(CEPH_RPMS))
    assert seen == {
        "version": "",
        "half_installed": False,
        "missing": ["ceph-common", "radosgw"],
        "package_manager": "dnf",
        "repository_stale": True,
        "repository_unusable": False,
        "offered": ["20.2.0", "18.2.7", "18.2.4", "16.2.15"],
        "offer_trouble": "",
    }
    assert enterprise.sh(FILES) == before
    misspelt = enterprise.ceph.look(repository=enterprise.repository("nowhere"))
    assert "nowhere" in misspelt["offer_trouble"] and misspelt["repository_unusable"]


def test_dnf_installs_no_ceph_that_another_key_has_signed(enterprise):
    enterprise.ceph.set_repository(enterprise.repository(CEPH_RPMS, key="stranger"))
    with pytest.raises(Refused, match=r"(?i)key|signature"):
        enterprise.ceph.install(["ceph-common"], "18")
    assert enterprise.rpms() == []


def test_dnf_adds_to_ceph_at_the_version_that_the_host_has(enterprise):
    with_ceph_rpms(enterprise, ["ceph-common"], "18.2.4")
    added = ["radosgw", "ceph-volume", "cryptsetup-bin"]
    assert enterprise.ceph.install(added, "18")
    assert [it for it in enterprise.rpms() if it.startswith("c")] == [
        "ceph-common-18.2.4",
        "ceph-radosgw-18.2.4",
        "ceph-volume-18.2.4",
        "cryptsetup-2.7",
    ]
    assert enterprise.ceph.look(added)["missing"] == []


def test_dnf_upgrades_ceph_with_its_gateway_and_restarts_nothing(enterprise):
    with_ceph_rpms(enterprise, ["ceph-common", "ceph-mon", "ceph-volume", "nfs-ganesha-ceph"], "16")
    enterprise.sh(f"rpm --upgrade --oldpackage --nosignature {FOLDER}/base/9/noarch/fake-ssl-1.0-*")
    enterprise.sh(f"dnf=$(command -v dnf || command -v dnf5); $dnf -y install fake-backup; {FAKE_MONITOR}")
    process = enterprise.sh(MONITOR_PROCESS)
    assert "nfs-ganesha-ceph-3.5" in enterprise.rpms()
    assert not enterprise.ceph.state("ceph-mon@fake.service")["stale"]
    offers = enterprise.ceph.offers()
    assert offers["offers"].pop("20.2.0").startswith("dnf would have to remove fake-backup;")
    assert offers["offers"] == {"18.2.7": "", "18.2.4": "", "16.2.15": ""}
    assert offers["changes"]["18.2.7"] == {"upgraded": ["fake-ssl", "nfs-ganesha-ceph"], "removed": ["fake-fmt9"]}
    # rpm notes times in whole seconds.
    time.sleep(1)
    assert enterprise.ceph.upgrade("18")
    assert {"ceph-mon-18.2.7", "librados2-18.2.7", "nfs-ganesha-ceph-5.9"} <= set(enterprise.rpms())
    assert enterprise.sh(MONITOR_PROCESS) == process
    assert enterprise.ceph.state("ceph-mon@fake.service")["stale"]
    assert not enterprise.ceph.upgrade("18")


def test_dnf_finishes_an_upgrade_that_left_two_versions_installed(enterprise):
    with_ceph_rpms(enterprise, ["ceph-common", "ceph-mon"], "18.2.4")
    enterprise.sh(f"rpm --install --force {FOLDER}/ceph/9/*/{{librados2,ceph-common}}-18.2.7-*")
    assert enterprise.ceph.look()["half_installed"]
    assert enterprise.ceph.upgrade("18.2.7")
    assert enterprise.rpms() == ["ceph-common-18.2.7", "ceph-mon-18.2.7", "fake-ssl-3.0", "librados2-18.2.7"]


def test_debian_keeps_to_apt_though_it_has_dnf(debian):
    assert "apt cannot install fake-lib" in debian.task("names: [fake-lib]")["reason"]


def test_apt_removes_only_what_is_named(debian):
    with_ceph_debs(debian, ["ceph-common", "ceph-mon"], "19")
    assert "would also remove ceph-mon;" in debian.task("names: [ceph-common], state: absent")["reason"]
    debian.task("names: [ceph-common, ceph-mon], state: absent")
    assert debian.ceph.look(["ceph-common", "ceph-mon"])["missing"] == ["ceph-common", "ceph-mon"]


def test_apt_shows_what_a_repository_offers_before_it_is_set(debian):
    before = debian.sh(FILES)
    seen = debian.ceph.look(repository=debian.repository("debs", suite="fake"))
    assert seen["repository_stale"] and {"19.2.3", "19.2.1"} < set(seen["offered"])
    assert debian.sh(FILES) == before
    forged = debian.ceph.look(repository=debian.repository("debs", key="stranger", suite="fake"))
    assert "not signed" in forged["offer_trouble"] and "19.2.3" not in forged["offered"]
    misspelt = debian.ceph.look([], debian.repository("debs", suite="flake"))
    assert [it["repository_unusable"] for it in (seen, forged, misspelt)] == [False, True, True]


def test_apt_gets_a_repository_and_loses_it(debian):
    repository = debian.repository("debs", suite="fake")
    assert debian.ceph.set_repository(repository) and not debian.ceph.set_repository(repository)
    seen = debian.ceph.look(repository=repository)
    assert not seen["repository_stale"] and "19.2.3" in seen["offered"]
    seen = debian.ceph.look(repository=None)
    assert seen["repository_stale"] and "19.2.3" not in seen["offered"]
    assert debian.ceph.set_repository(None)
    assert debian.sh("find /etc/apt -name 'moorage*'") == ""


def test_a_repository_that_would_break_apt_is_taken_back(debian):
    debian.sh(
        f"echo 'deb [signed-by={FOLDER}/signer.asc] file://{FOLDER}/debs fake main' > /etc/apt/sources.list.d/own.list"
    )
    with pytest.raises(Refused, match="Conflicting values"):
        debian.ceph.set_repository(debian.repository("debs", suite="fake"))
    debian.sh("apt-get update")


def test_apt_upgrades_ceph_unless_that_removes_what_was_installed_on_purpose(debian):
    with_ceph_debs(debian, ["ceph-common", "ceph-mon"], "19.2.1+ds-1")
    debian.sh("apt-get install --yes fake-backup")
    with pytest.raises(Refused, match="apt would have to remove fake-backup;"):
        debian.ceph.upgrade("19")
    debian.sh("apt-mark auto fake-backup")
    assert debian.ceph.upgrade("19")
    assert debian.ceph.look()["version"] == "19.2.3-1fake"


def with_repository(host, keys, *tasks, key="cat signer.asc"):
    """A site with a `repository` task, whose key is what a command prints, and further tasks."""
    (host.site.path / "key").write_bytes(base64.b64decode(host.sh(f"cd {FOLDER} && {key} | base64")))
    listed = ", ".join([f"{{name: r, repository: {{name: fakes, key_file: key, {keys}}}}}", *tasks])
    return host.site.write(f"components: {{p: {{placement: {{hosts: [h1]}}, tasks: [{listed}]}}}}")


def test_apt_takes_a_repository_holds_a_package_and_upgrades_it(debian):
    source = f"url: 'file://{FOLDER}/debs', suite: fake"
    files = "ls /etc/apt/sources.list.d /etc/apt/keyrings | grep moorage || true"
    assert "cannot use the repository" in failure(with_repository(debian, source, key="cat stranger.asc").apply())
    assert debian.sh(files) == ""

    held = "{name: t, package: {names: [ceph-common=19.2.1-1fake], hold: true}}"
    site = with_repository(debian, source, held, key="gpg --dearmor < signer.asc")
    assert site.converge() == ["p.r", "p.t"]
    debian.sh("apt-mark unhold ceph-common; echo >> /etc/apt/sources.list.d/moorage.fakes.sources")
    assert [step["action"] for step in site.apply()["steps"]] == ["update", "hold"]
    assert debian.sh("apt-mark showhold") == "ceph-common\n"

    site.edit("ceph-common=19.2.1-1fake], hold: true", "ceph-common], state: latest")
    step = site.apply()["steps"][0]
    assert (step["state"], step["summary"]) == ("changed", "ceph-common (ceph-common 19.2.1-1fake -> 19.2.3-1fake)"), (
        step
    )
    site.edit("state: latest", "hold: true")
    assert site.converge() == ["p.t"]
    site.destroy()
    assert debian.sh(f"apt-mark showhold; {files}; dpkg-query -W ceph-common") == "ceph-common\t19.2.3-1fake\n"


def test_dnf_holds_a_package(enterprise, tmp_path):
    if "dnf5" not in enterprise.sh("dnf --version 2>&1 || dnf5 --version"):
        assert "versionlock" in enterprise.task("names: [fake-lib=1.0], hold: true")["reason"]
        repository.download(tmp_path / "debs", "bookworm", ("dnf-plugins-core",))
        subprocess.run(["scp", "-qrF", enterprise.lab.ssh_config, tmp_path / "debs", "h1:/tmp"], check=True, timeout=60)
        plugin = "'./etc/*versionlock*' '*/versionlock.py' '*/dnfpluginscore'"
        enterprise.sh(f"dpkg --fsys-tarfile /tmp/debs/*.deb | tar -xC / --wildcards {plugin}")
    upgrade = "$(command -v dnf || command -v dnf5) --assumeyes upgrade"
    step = enterprise.task("names: [fake-lib=1.0], hold: true")
    assert step["state"] == "changed", step
    enterprise.sh(upgrade)
    assert enterprise.rpms() == ["fake-lib-1.0"]
    assert enterprise.task("names: [fake-lib]")["action"] == "unhold"
    enterprise.sh(upgrade)
    assert enterprise.rpms() == ["fake-lib-2.0"]


def test_dnf_takes_a_repository_and_upgrades_a_package(enterprise):
    source = f"url: 'file://{FOLDER}/{CEPH_RPMS}'"
    assert "cannot use the repository" in failure(with_repository(enterprise, "url: 'file:///nowhere'").apply())
    task = "{name: t, package: {names: [librados2=18.2.4]}}"
    site = with_repository(enterprise, source, task, key="gpg --dearmor < signer.asc")
    assert site.converge() == ["p.r", "p.t"]
    site.edit("librados2=18.2.4]", "librados2], state: latest")
    assert site.converge() == ["p.t"] and "librados2-20.2.0" in enterprise.rpms()
    site.destroy()
    assert enterprise.sh("ls /etc/yum.repos.d /etc/pki/rpm-gpg | grep moorage || true") == ""


def patching(host, verb, names=()):
    return host.ceph.call(f"patching:{verb}", "reboots", names=list(names), sources=["ceph"])


def test_dnf_patches_a_host_but_for_ceph_and_what_is_pinned(enterprise):
    with_ceph_rpms(enterprise, ["ceph-common", "ceph-mon"], "18.2.4")
    enterprise.task("names: [fake-lib=1.0]")
    before = enterprise.rpms()
    seen = patching(enterprise, "preview", ["fake-lib"])
    assert seen == {"installs": {}, "kept": ["ceph-common", "ceph-mon", "fake-lib", "librados2"]}
    assert patching(enterprise, "upgrade", ["fake-lib"]) == {}
    assert patching(enterprise, "preview")["installs"] == {"fake-lib": "2.0-1.el9"}
    assert enterprise.rpms() == before
    assert patching(enterprise, "upgrade") == {"fake-lib": "2.0-1.el9"}
    assert set(enterprise.rpms()) ^ set(before) == {"fake-lib-1.0", "fake-lib-2.0"}


def test_apt_patches_a_host_but_for_ceph(debian):
    with_ceph_debs(debian, ["ceph-common", "ceph-mon"], "19.2.1")
    assert patching(debian, "preview") == {"installs": {}, "kept": ["ceph-common", "ceph-mon"]}
    assert patching(debian, "upgrade") == {}

"""Fake packages, built and signed on a lab host by the real tools. Some are named like Ceph's; none has files."""

import shlex

FOLDER = "/srv/fakes"
LONG_NAME = "fake-with-a-name-so-long-that-dnf-must-continue-its-row-on-another-line-of-the-table"
RPM_RELEASES = ("16.2.15", "18.2.4", "18.2.7", "20.2.0")
DEB_RELEASES = ("19.2.1", "19.2.3")

_KEYS = """
export GNUPGHOME=$PWD/gnupg
mkdir -m 700 gnupg
for name in signer stranger; do
    gpg --quiet --batch --passphrase '' --quick-generate-key "$name@example.org" rsa2048 sign never
    gpg --armor --export "$name@example.org" > $name.asc
done
"""
_RPM_REPOSITORIES = """
for spec in *.spec; do
    rpmbuild --quiet -bb --define "_topdir $PWD/build" --define "_rpmdir $PWD/${spec%%_*}/9" $spec
done
rpmsign --addsign --define '_gpg_name signer@example.org' --define '__gpg /usr/bin/gpg' */9/*/*.rpm
for folder in */9/*; do createrepo_c --quiet $folder; done
"""
_DEB_REPOSITORY = """
mkdir -p debs/dists/fake/main/binary-$(dpkg --print-architecture)
for control in *.control; do
    name=${control%.control}
    install -D -m 644 $control $name/DEBIAN/control
    dpkg-deb --build $name debs/$name.deb >&2
    cat $control
    echo "Filename: $name.deb"
    echo "Size: $(stat -c %s debs/$name.deb)"
    echo "SHA256: $(sha256sum < debs/$name.deb | cut -c -64)"
    echo
done > Packages
cd debs/dists/fake
index=$(echo main/*)/Packages
mv ../../../Packages $index
printf 'Suite: fake\\nDate: %s\\nComponents: main\\nSHA256:\\n %s %s %s\\n' \\
    "$(date -Ru -d yesterday)" $(sha256sum < $index | cut -c -64) $(stat -c %s $index) $index |
    gpg --batch --clearsign --local-user signer@example.org > InRelease
"""


def _spec(name, version, *tags):
    head = [f"Name: {name}", f"Version: {version}", "Release: 1.el9", "Summary: A fake", "License: none"]
    return "\n".join([*head, *tags, "%description", "%files", ""])


def _other_specs():
    """They are in the repository that stands for the distribution's."""
    packages = [
        ("fake-release", "9", "Provides: system-release(releasever) = 9, system-release, /bin/sh"),
        ("fake-lib", "1.0"),
        ("fake-lib", "2.0"),
        ("fake-extra", "1.0"),
        ("fake-app", "1.0", "Requires: fake-lib", "Recommends: fake-extra"),
        (LONG_NAME, "1.0", "Requires: fake-lib"),
        ("Fake_Successor", "1.0", "Obsoletes: fake-extra < 2"),
        ("fake-rival", "1.0", "Conflicts: fake-lib"),
        ("fake-ssl", "1.0"),
        ("fake-ssl", "3.0"),
        ("fake-fmt9", "9"),
        ("fake-backup", "1.0", "Requires: librados2 < 2:20"),
        ("cryptsetup", "2.7"),
        ("nfs-ganesha-rados-grace", "5"),
        ("nfs-ganesha-rados-urls", "5"),
        ("nfs-ganesha-ceph", "3.5", "Requires: librados2"),
        ("nfs-ganesha-ceph", "5.9", "Requires: librados2 >= 2:18"),
    ]
    return {
        f"base_{name}-{version}.spec": _spec(name, version, "BuildArch: noarch", *tags)
        for name, version, *tags in packages
    }


def _ceph_spec(version):
    same = f"= 2:{version}-1.el9"
    old = version.startswith("16.")
    parts = {
        "librados2": ["Requires: fake-ssl, fake-fmt9"] if old else ["Requires: fake-ssl >= 3", "Conflicts: fake-fmt9"],
        "ceph-common": [f"Requires: librados2 {same}"],
        "ceph-mon": [f"Requires: ceph-common {same}"],
        "ceph-radosgw": [f"Requires: ceph-common {same}"],
    }
    if not old:
        parts["ceph-volume"] = [f"Requires: ceph-common {same}", "BuildArch: noarch"]
    lines = [_spec("ceph", version, "Epoch: 2")]
    for name, tags in parts.items():
        lines += [f"%package -n {name}", "Summary: A fake", *tags, f"%description -n {name}", f"%files -n {name}"]
    lines += ["%postun -n ceph-mon", "/usr/bin/systemctl try-restart ceph-mon@fake.service", ""]
    return "\n".join(lines)


def _controls():
    controls = {}
    for release in DEB_RELEASES:
        version = f"{release}-1fake"
        shared = f"Source: ceph\nVersion: {version}\nArchitecture: all\nMaintainer: nobody\nDescription: A fake\n"
        controls[f"ceph-common_{release}.control"] = f"Package: ceph-common\n{shared}"
        controls[f"ceph-mon_{release}.control"] = f"Package: ceph-mon\nDepends: ceph-common (= {version})\n{shared}"
    shared = "Version: 1.0\nArchitecture: all\nMaintainer: nobody\nDescription: A fake\n"
    controls["fake-backup.control"] = f"Package: fake-backup\nDepends: ceph-common (<< 19.2.2)\n{shared}"
    return controls


def build_script():
    files = {**_other_specs(), **{f"ceph_{it}.spec": _ceph_spec(it) for it in RPM_RELEASES}, **_controls()}
    written = [f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items()]
    return "\n".join(["set -e", f"mkdir {FOLDER}", f"cd {FOLDER}", *written, _KEYS, _RPM_REPOSITORIES, _DEB_REPOSITORY])

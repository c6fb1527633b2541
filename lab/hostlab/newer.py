"""A Ceph to upgrade to: Debian 13's, in a root folder of its own, wrapped as packages for Debian 12."""

import re
import shutil
from pathlib import Path

from . import apt, repository, rootfs
from .layout import CACHE, REPOSITORY_ADDRESS
from .system import run, say, write_files

SUITE = "trixie"
FOLDER = CACHE / "repository/newer"
SOURCE = f"deb [trusted=yes] http://{REPOSITORY_ADDRESS}/newer/ ./"
ROOT = "opt/ceph-newer"
# Each package's programs, and its units.
CONTENTS = {
    "ceph-common": ("ceph rados rbd radosgw-admin", "ceph.target"),
    "ceph": ("", ""),
    "ceph-base": ("ceph-crash", "ceph-crash.service"),
    "ceph-mon": ("ceph-mon", "ceph-mon@.service ceph-mon.target"),
    "ceph-mgr": ("ceph-mgr", "ceph-mgr@.service ceph-mgr.target"),
    "ceph-osd": ("ceph-osd", "ceph-osd@.service ceph-osd.target"),
    "ceph-mds": ("ceph-mds", "ceph-mds@.service ceph-mds.target"),
    "radosgw": ("radosgw", "ceph-radosgw@.service ceph-radosgw.target"),
}
SHARED = ("dev", "proc", "sys", "run", "tmp", "etc/ceph", "var/lib/ceph", "var/log/ceph")
# Real packages would find Moorage's manager module beside their own.
MODULE = "usr/share/ceph/mgr/moorage"
WRAPPER = f"""#!/bin/sh
exec unshare --mount sh -ec '
for folder in {" ".join(SHARED)}; do mount --rbind /$folder /{ROOT}/$folder; done
[ ! -d /{MODULE} ] || mount --bind /{MODULE} /{ROOT}/{MODULE}
exec chroot /{ROOT} "$@"' sh "/usr/bin/${{0##*/}}" "$@"
"""
# The wrapper cannot do its work in the units' sandboxes, and their helper scripts are not outside the root folder.
UNWANTED = re.compile(r"^(Protect|Private|Restrict|Capability|NoNewPriv|Memory|Lock|ExecStartPre).*\n", re.MULTILINE)
# As many packages do, and as an orchestrator must prevent.
POSTINST = "#!/bin/sh\nsystemctl try-restart ceph.target\n"


def ensure() -> None:
    if (FOLDER / "Release").exists():
        return
    say("wrapping a newer Ceph as packages (about two minutes, once)")
    scratch = CACHE / "newer"
    for folder in (scratch, FOLDER):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    root = scratch / "ceph-common" / ROOT
    root.parent.mkdir(parents=True)
    rootfs.bootstrap(root, apt.source(SUITE), SUITE, tuple(CONTENTS))
    version = run("chroot", root, "dpkg-query", "--show", "--showformat=${Version}", "ceph-common")
    _mend_manager(root)
    for folder in (*SHARED, MODULE):
        shutil.rmtree(root / folder, ignore_errors=True)
        (root / folder).mkdir()
    records = [_wrap(scratch / name, root, version) for name in CONTENTS]
    repository.write_index(FOLDER, "\n".join(records))
    shutil.rmtree(scratch)


def _mend_manager(root: Path) -> None:
    """As shipped, it can load no module, because bcrypt refuses to be imported in a subinterpreter."""
    file = root / "usr/share/ceph/mgr/mgr_util.py"
    file.write_text(re.sub(r"^import bcrypt\n", "", file.read_text(), flags=re.MULTILINE))


def _wrap(tree: Path, root: Path, version: str) -> str:
    """Build one package, and give its record for the index."""
    programs, units = map(str.split, CONTENTS[tree.name])
    needs = "" if tree.name == "ceph-common" else f"Depends: ceph-common (= {version})\n"
    control = (
        f"Package: {tree.name}\nSource: ceph\nVersion: {version}\nArchitecture: all\n{needs}"
        f"Replaces: {', '.join(CONTENTS.keys() - {tree.name})}\nMaintainer: The lab\nDescription: Wrapped Ceph\n"
    )
    scripts = {f"usr/bin/{name}": WRAPPER for name in programs} | {"DEBIAN/postinst": POSTINST}
    texts = {f"lib/systemd/system/{name}": (root / "usr/lib/systemd/system" / name).read_text() for name in units}
    files = {name: UNWANTED.sub("", text) for name, text in texts.items()} | {"DEBIAN/control": control}
    if not needs:
        files["usr/lib/tmpfiles.d/ceph.conf"] = "d /run/ceph 0770 ceph ceph -\n"
    write_files(tree, files | scripts)
    for name in scripts:
        (tree / name).chmod(0o755)
    package = FOLDER / f"{tree.name}.deb"
    run("dpkg-deb", "-Znone", "--build", tree, package, timeout=600)
    checksum = run("sha256sum", package, timeout=300).split()[0]
    return f"{control}Filename: {package.name}\nSize: {package.stat().st_size}\nSHA256: {checksum}\n"

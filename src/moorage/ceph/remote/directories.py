"""The owner and the mode of directories in CephFS, through libcephfs. Like librados, it runs in a child."""

from __future__ import annotations

import json
from typing import Any

from moorage.ceph.remote.session import PYTHON, login_options
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

# It goes down one directory at a time and follows no link, as the file system's users could put one in the way.
_CHILD = """
import json, signal, stat, sys
import cephfs, rados

def enter(fs, path, make):
    fs.chdir(b"/")
    for part in filter(None, path.encode().split(b"/")):
        try:
            found = fs.lstat(part)
        except cephfs.ObjectNotFound:
            if not make:
                return {"exists": False}
            fs.mkdir(part, 0o755)
            found = fs.lstat(part)
        if stat.S_ISDIR(found.st_mode):
            fs.chdir(part)
        if not stat.S_ISDIR(found.st_mode) or fs.stat(b".").st_ino != found.st_ino:
            return {"obstacle": part.decode() + " is not a directory"}
    listing = fs.opendir(b".")
    empty = not all([fs.readdir(listing) for _ in range(3)])
    fs.closedir(listing)
    found = fs.stat(b".")
    return {"uid": found.st_uid, "gid": found.st_gid, "mode": stat.S_IMODE(found.st_mode), "empty": empty}

name, conf, seconds, filesystem, paths, change = json.load(sys.stdin)
signal.alarm(seconds)
cluster = rados.Rados(name=name, conf=conf)
cluster.connect()
fs = cephfs.LibCephFS(rados_inst=cluster)
fs.mount(filesystem_name=filesystem.encode())
states = {path: enter(fs, path, bool(change)) for path in paths}
if change and "obstacle" not in states[paths[0]]:
    if change["owner"]:
        fs.chown(b".", *change["owner"])
    if change["mode"] is not None:
        fs.chmod(b".", change["mode"])
    fs.sync_fs()
fs.shutdown()
print(json.dumps(states))
"""


def _visit(access: dict[str, Any], seconds: int, filesystem: str, paths: list[str], change: dict[str, Any]) -> Any:
    request = [access["name"], login_options(access), seconds, filesystem, paths, change]
    ran = run([PYTHON, "-I", "-c", _CHILD], stdin=json.dumps(request), timeout=seconds + 5, cwd="/", check=False)
    if ran.status:
        cause = ran.stderr.strip().rpartition("\n")[2] or f"no answer in {seconds} s"
        raise Failure(f"cannot mount the file system {filesystem}: {cause}")
    return json.loads(ran.stdout)


def seen(access: dict[str, Any], wanted: dict[str, list[str]], served: list[str]) -> dict[str, dict[str, Any]]:
    """By file system and path, each directory's state. A file system that is not served is left out."""
    found = {}
    for filesystem in wanted.keys() & served:
        try:
            found[filesystem] = _visit(access, 15, filesystem, wanted[filesystem], {})
        except Failure as failure:
            found[filesystem] = {path: {"silence": str(failure)} for path in wanted[filesystem]}
    return found


def provide(
    context: Context, access: dict[str, Any], filesystem: str, path: str, owner: list[int], mode: int | None
) -> bool:
    """Create a directory if it is missing, and give it an owner and a mode. What it holds is left as it is."""
    found = _visit(access, 60, filesystem, [path], {"owner": owner, "mode": mode})[path]
    if "obstacle" in found:
        raise Failure(f"{found['obstacle']}; plan again")
    return True

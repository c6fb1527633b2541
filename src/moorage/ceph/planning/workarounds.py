"""The files that make a manager work despite faults in its packages. No package is changed."""

from moorage.ceph.model import MGR
from moorage.ceph.remote.host import fingerprint
from moorage.ceph.remote.layout import MANAGER_DROP_IN, MANAGER_PATH
from moorage.ceph.remote.manager import BCRYPT
from moorage.ceph.snapshot import CephSnapshot
from moorage.hosts.shipping import source_of


def files(snapshot: CephSnapshot, name: str) -> dict[str, tuple[str, int]]:
    host = snapshot.hosts[name]
    if not host.workarounds or (name not in snapshot.wanted.mgrs and MGR not in host.daemons):
        return {}
    drop_in = f"[Service]\nEnvironment=PYTHONPATH={MANAGER_PATH}\n"
    if BCRYPT in host.workarounds:
        # This module needs another library that refuses likewise, and would be reported as crashed at every start.
        drop_in += "Environment=CEPH_ARGS=--mgr-disabled-modules=restful\n"
    texts = {f"{MANAGER_PATH}/{module}.py": source_of(f"moorage.ceph.remote.{module}") for module in host.workarounds}
    return {path: (text, 0o644) for path, text in (texts | {MANAGER_DROP_IN: drop_in}).items()}


def without_restful(snapshot: CephSnapshot) -> list[str]:
    """The managers' hosts on which that module is left out."""
    seen = (name for name in snapshot.wanted.mgrs if name in snapshot.eligible)
    return [name for name in seen if BCRYPT in snapshot.eligible[name].workarounds]


def are_in_place(snapshot: CephSnapshot, name: str) -> bool:
    found = snapshot.hosts[name].files
    return all(
        found.get(path) == fingerprint(text.encode(), mode) for path, (text, mode) in files(snapshot, name).items()
    )

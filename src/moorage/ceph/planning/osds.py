"""Making OSDs on the chosen disks, and keeping those that exist running."""

from collections.abc import Iterator

from moorage.base.errors import listing
from moorage.ceph.model import OSD
from moorage.ceph.planning.selection import Choice, choose, passed_over
from moorage.ceph.planning.steps import start_step, step
from moorage.ceph.scene import Scene, call
from moorage.ceph.state import HostOsd, HostState
from moorage.engine.protocol import Step, Target

# Unlike serial numbers, which virtual machines repeat, these are the same on two hosts only for one shared disk.
_WORLDWIDE = ("wwn:naa.", "wwn:eui.")


def plan(scene: Scene, waits: dict[str, str]) -> Iterator[Step]:
    """`waits` says, by host, what must come before a new daemon."""
    choices = {name: choose(scene.wanted.osds.get(name, []), host) for name, host in scene.fit.items()}
    claimants: dict[str, list[str]] = {}
    for name, chosen in choices.items():
        for identity in {disk.identity for it in chosen for disk in it.disks if disk.identity.startswith(_WORLDWIDE)}:
            claimants.setdefault(identity, []).append(name)
    for name, host in scene.fit.items():
        for osd in host.osds:
            yield from _existing(scene, name, host, osd, waits[name])
        for choice in choices[name]:
            sharing = max((claimants.get(disk.identity, []) for disk in choice.disks), key=len, default=[])
            shared = f"{listing(sharing)} see this same disk; give it to one of them" if len(sharing) > 1 else ""
            yield _create(scene, name, choice._replace(fault=choice.fault or shared), waits[name])


def _create(scene: Scene, host: str, choice: Choice, waits: str) -> Step:
    name, disk = f"osd on {choice.path}", choice.disk
    if choice.fault or not disk:
        return step(host, name, "create", f"for {choice.spec.name}", blocked=choice.fault)
    arguments = {"spec": choice.spec.name, "named": choice.named, "device_class": choice.device_class}
    shares = {it.role: {"identity": it.disk.identity, "size": it.size, "named": it.named} for it in choice.slots}
    create = scene.admitted("osds:make", 600, bootstrap=OSD, identity=disk.identity, shares=shares, **arguments)
    summary = f"{disk.size / (1 << 30):.0f} GiB, {disk.identity}, for {choice.spec.name}"
    summary += "".join(f", {it.role} of {it.size / (1 << 30):.1f} GiB on {it.disk.path}" for it in choice.slots)
    return step(host, name, "create", summary, create, waits=waits)


def _existing(scene: Scene, name: str, host: HostState, osd: HostOsd, waits: str) -> Iterator[Step]:
    if not osd.unit:
        return
    disk = host.disk_of(osd)
    if scene.cluster and osd.uuid not in scene.cluster.osds:
        if not disk:
            forget = call("osds:remove", 300, fsid=scene.fsid, uuid=osd.uuid, identity=None)
            summary, lost = "it is in neither the cluster nor a disk", None
            if osd.shares:
                summary = f"it is out of the cluster, its disk is gone, and its {' and '.join(osd.shares)} is wiped"
                lost = Target(f"{name}:{osd.name}", f"ceph {scene.fsid} {name} {osd.uuid}", data=True)
            yield step(name, osd.name, "remove", summary, forget, destroys=lost)
    elif not disk and not osd.unit.running:
        cure = f"put the disk back, or give the OSD up with `ceph osd purge {osd.id}`"
        yield step(name, osd.name, "start", "it is not running", blocked=f"{osd.identity} is gone or erased; {cure}")
    elif not osd.unit.sound:
        yield start_step(name, osd.name, osd.unit, call("osds:start", 200, fsid=scene.fsid, uuid=osd.uuid), waits=waits)


def warnings(scene: Scene) -> Iterator[str]:
    for name, host in scene.fit.items():
        specs = [spec for spec in scene.wanted.osds.get(name, []) if not spec.unmanaged]
        chosen = choose(specs, host)
        if specs and not chosen and not host.osds:
            reasons = "; ".join(f"{path}: {why}" for path, why in list(passed_over(specs, host).items())[:8])
            yield f"{name} has no blank disk for an OSD ({reasons or 'it has no disks'})"
        taken = {choice.disk.identity for choice in chosen if choice.disk}
        for osd in host.osds:
            if not osd.made and osd.identity not in taken:
                yield f"{name} has an {osd.name} on {osd.identity}, which no spec can take now"
            elif osd.made and scene.cluster and osd.uuid not in scene.cluster.osds and (disk := host.disk_of(osd)):
                yield f"{osd.name} is no longer in the cluster, and {name}'s {disk.path} is left as it is"

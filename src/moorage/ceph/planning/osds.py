"""Making OSDs on the chosen disks, and keeping those that exist running."""

from collections.abc import Iterator

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.model import OSD
from moorage.ceph.orders import Creation, Hold, Removal
from moorage.ceph.planning.selection import Choice, choose, hindrance, passed_over
from moorage.ceph.planning.steps import start_step, step
from moorage.ceph.scene import Scene, call
from moorage.ceph.state import HostOsd, HostState
from moorage.engine.protocol import Step, Target

HELD = "it is held, until `moorage orch device release`"
# Unlike serial numbers, which virtual machines repeat, these are the same on two hosts only for one shared disk.
_WORLDWIDE = ("wwn:naa.", "wwn:eui.")


def plan(scene: Scene, waits: dict[str, str]) -> Iterator[Step]:
    """`waits` says, by host, what must come before a new daemon."""
    choices = {name: _choices(scene, name, host) for name, host in scene.fit.items()}
    claimants: dict[str, list[str]] = {}
    for name, chosen in choices.items():
        for identity in {disk.identity for it in chosen for disk in it.disks if disk.identity.startswith(_WORLDWIDE)}:
            claimants.setdefault(identity, []).append(name)
    for name, host in scene.fit.items():
        for osd in host.osds:
            yield from _existing(scene, name, host, osd, waits[name])
        claims = _claims(scene, name, choices[name])
        for choice in choices[name]:
            sharing = max((claimants.get(disk.identity, []) for disk in choice.disks), key=len, default=[])
            shared = f"{listing(sharing)} see this same disk; give it to one of them" if len(sharing) > 1 else ""
            yield _create(
                scene, name, choice._replace(fault=choice.fault or shared), waits[name], claims.get(choice.path)
            )


def offered(scene: Scene, name: str, host: HostState) -> HostState:
    """The host as specs see it: without the disks that are held, or that a request has chosen."""
    if not scene.orders[Hold] and not scene.orders[Creation]:
        return host
    reasons = dict.fromkeys(scene.orders[Hold], HELD) | dict.fromkeys(scene.orders[Creation], "a request has chosen it")
    return replace(
        host, disks=[replace(it, unusable=it.unusable or reasons.get(f"{name} {it.identity}", "")) for it in host.disks]
    )


def _choices(scene: Scene, name: str, host: HostState) -> list[Choice]:
    ordered, disks = [], {disk.identity: disk for disk in host.disks}
    made = {osd.identity for osd in host.osds if osd.made}
    for order in scene.orders[Creation].values():
        if order.host == name and order.identity not in made and order.service in scene.wanted.declared:
            disk = disks.get(order.identity)
            cause = hindrance(disk, host) if disk else "it is gone"
            fault = cause and f"{cause}; mend that, or give it up with `moorage orch rm {order.service}`"
            ordered.append(
                Choice(
                    disk.path if disk else order.path,
                    scene.wanted.declared[order.service],
                    disk,
                    order.device_class,
                    fault,
                )
            )
    paths = {choice.path for choice in ordered}
    return ordered + [
        it for it in choose(scene.wanted.osds.get(name, []), offered(scene, name, host)) if it.path not in paths
    ]


def _claims(scene: Scene, name: str, choices: list[Choice]) -> dict[str, int]:
    """By path, the ids that are used again: those asked for, then those that wait on this host for a new disk."""
    orders, begun = scene.orders[Creation], {osd.identity for osd in scene.hosts[name].osds}
    keys = {it.path: f"{name} {it.disk.identity}" for it in choices if it.disk and not it.fault}
    claims = {path: number for path, key in keys.items() if key in orders and (number := orders[key].id) is not None}
    asked = {order.id for order in orders.values()}
    free = sorted(
        n for n, host in (scene.cluster.destroyed if scene.cluster else {}).items() if host == name and n not in asked
    )
    fresh = [path for path, key in keys.items() if path not in claims and key.partition(" ")[2] not in begun]
    return claims | dict(zip(fresh, free, strict=False))


def _create(scene: Scene, host: str, choice: Choice, waits: str, claim: int | None) -> Step:
    name, disk = f"osd on {choice.path}", choice.disk
    if choice.fault or not disk:
        return step(host, name, "create", f"for {choice.spec.name}", blocked=choice.fault)
    arguments = {"spec": choice.spec.name, "named": choice.named, "device_class": choice.device_class}
    shares = {it.role: {"identity": it.disk.identity, "size": it.size, "named": it.named} for it in choice.slots}
    create = scene.admitted("osds:make", 600, bootstrap=OSD, identity=disk.identity, claim=claim, shares=shares, **arguments)
    summary = f"{disk.size / (1 << 30):.0f} GiB, {disk.identity}, for {choice.spec.name}"
    summary += "".join(f", {it.role} of {it.size / (1 << 30):.1f} GiB on {it.disk.path}" for it in choice.slots)
    if claim is not None:
        summary += f", as osd.{claim}"
        waits = waits or next(
            (f"the old osd.{claim} to go" for it in scene.orders[Removal].values() if it.id == claim), ""
        )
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
        chosen, host = _choices(scene, name, host), offered(scene, name, host)
        if specs and not chosen and not host.osds:
            reasons = "; ".join(f"{path}: {why}" for path, why in list(passed_over(specs, host).items())[:8])
            yield f"{name} has no blank disk for an OSD ({reasons or 'it has no disks'})"
        taken = {choice.disk.identity for choice in chosen if choice.disk}
        for osd in host.osds:
            if not osd.made and osd.identity not in taken:
                yield f"{name} has an {osd.name} on {osd.identity}, which no spec can take now"
            elif osd.made and scene.cluster and osd.uuid not in scene.cluster.osds and (disk := host.disk_of(osd)):
                yield f"{osd.name} is no longer in the cluster, and {name}'s {disk.path} is left as it is"

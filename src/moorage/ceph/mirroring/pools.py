"""The steps that mirror RBD pools. Each site receives from its peer, so two-way mirroring is one peer at each."""

import hashlib
from collections.abc import Iterator

from msgspec.structs import asdict

from moorage.base.errors import listing, nearest
from moorage.ceph.mirroring.model import WHOLE_POOL, MirroredPool, matching
from moorage.ceph.mirroring.state import PoolMirror, PoolRecord
from moorage.ceph.mirroring.steps import is_current, is_same_site, peer_token, program_call, why_unusable
from moorage.ceph.planning.steps import cluster_step
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import Step, Target

_LEEWAY = 300
"""The manager finds a new image within a minute, and a daemon reports each half minute."""


def plan(snapshot: CephSnapshot, name: str, pool: MirroredPool | None, found: PoolMirror) -> Iterator[Step]:
    """The steps for one pool, which is None if the site no longer mirrors it."""
    record = _record(snapshot, name)
    early = list(_mode(snapshot, name, pool, found)) if pool else []
    rest = [
        *_peer(snapshot, name, pool, found, record),
        *_images(snapshot, name, pool, found, record),
        *_schedule(snapshot, name, pool, found, record),
    ]
    yield from early
    yield from (step.also_waiting_for("" if found.mode else f"pool {name} to be mirrored") for step in rest)
    # Images that the site did not send, such as copies, need the pool's mirroring to stay as they are.
    if not pool and found.mode and len(_ended(pool, found, record)) == len(found.mirrored):
        summary = ", ".join(["turn it off", *(f"{site} stops receiving" for site in found.receivers)])
        yield cluster_step(
            snapshot,
            f"mirror of pool {name}",
            "remove",
            summary,
            program_call(snapshot, "unmirror_pool")(pool=name),
            waits=f"the {rest[0].name} to go" if rest else "",
            destroys=_target(snapshot, name, found, "mirroring"),
        )


def remembered(snapshot: CephSnapshot, name: str, pool: MirroredPool | None, found: PoolMirror) -> PoolRecord | None:
    """What the ledger is to keep of a pool: all that is declared, and what was and has yet to go."""
    before = _record(snapshot, name)
    if not pool and not any(plan(snapshot, name, pool, found)):
        return None
    ended = _ended(pool, found, before)
    return PoolRecord(
        images=sorted({*(pool.patterns if pool else ()), *(it for it in before.images if matching(ended, [it]))}),
        peer=bool((pool and pool.peer) or (before.peer and found.source)),
        schedule=bool((pool and pool.schedule) or (before.schedule and found.schedules)),
    )


def warnings(name: str, pool: MirroredPool, found: PoolMirror) -> Iterator[str]:
    images = [*found.mirrored, *found.unmirrored]
    for pattern in (it for it in pool.images if not matching(images, [it])):
        hint = f" (did you mean '{near}'?)" if (near := nearest(pattern, images)) else ""
        yield f"{pool.at}: pool {name} has no image {pattern} to mirror{hint}; apply again once it is made"
    for image, description in sorted(found.errors.items())[:8]:
        yield f"the mirroring of {name}/{image} has failed: {description}"
    if found.mode and not found.receivers and any(image.primary for image in found.mirrored.values()):
        yield f"no site receives pool {name} yet; give the other site this one's token as its 'peer'"


def behind(found: PoolMirror) -> list[str]:
    """The images whose copy has missed two scheduled snapshots. Ceph calls them healthy if its manager takes none."""
    if not found.schedules:
        return []
    interval = 60 * min(schedule.minutes for schedule in found.schedules)
    return sorted(image for image, age in found.ages.items() if age > 2 * interval + _LEEWAY)


def described(found: PoolMirror) -> str:
    """A pool's mirroring, for `status`."""
    sent = sum(image.primary for image in found.mirrored.values())
    parts = [f"primary images: {sent}", f"copies: {len(found.mirrored) - sent}"]
    if found.receivers:
        parts.append(f"sends to {listing(found.receivers)}")
    if found.ages:
        parts.append(f"oldest copy there: {max(0, *found.ages.values()) // 60} min")
    if found.source:
        parts.append(f"receives from {found.source.site}")
    return ", ".join([*parts, *map(str, found.schedules)])


def _record(snapshot: CephSnapshot, name: str) -> PoolRecord:
    record = snapshot.record.mirroring
    return record.pools.get(name, PoolRecord()) if record else PoolRecord()


def _target(snapshot: CephSnapshot, name: str, found: PoolMirror, part: str) -> Target:
    return Target(f"mirror/pool/{name}", f"ceph {snapshot.fsid} pool {found.id} {part}")


def _mode(snapshot: CephSnapshot, name: str, pool: MirroredPool, found: PoolMirror) -> Iterator[Step]:
    mode = WHOLE_POOL if pool.mode == WHOLE_POOL else "image"
    if found.mode == mode:
        return
    summary = "every image that has a journal" if mode == WHOLE_POOL else "image by image"
    target = None
    if found.mode == WHOLE_POOL:
        summary += "; Ceph no longer mirrors new images by itself"
        target = _target(snapshot, name, found, "mode")
    call = program_call(snapshot, "set_pool_mode", pool.at)(pool=name, mode=mode)
    action = "update" if found.mode else "create"
    yield cluster_step(snapshot, f"mirror of pool {name}", action, summary, call, destroys=target)


def _peer(
    snapshot: CephSnapshot, name: str, pool: MirroredPool | None, found: PoolMirror, record: PoolRecord
) -> Iterator[Step]:
    subject = f"peer of pool {name}"
    source = found.source
    target = _target(snapshot, name, found, f"peer {source.uuid}") if source else None
    copies = sum(not image.primary for image in found.mirrored.values())
    staying = f"; the copies here ({copies}) stay as they are" if copies else ""
    if not pool or not pool.peer:
        if source and record.peer:
            cut = program_call(snapshot, "cut_pool_peer")(pool=name, peer=source.uuid)
            summary = f"stop receiving from {source.site}{staying}"
            yield cluster_step(snapshot, subject, "remove", summary, cut, destroys=target)
        return
    action = "update" if source else "create"
    if not (token := peer_token(snapshot, "pool", name)):
        yield cluster_step(snapshot, subject, action, "", waits="its token")
        return
    if source and is_current(source, token):
        return
    summary = f"receive from the cluster {token.fsid} at {token.mon_host}"
    replaces = ""
    if source and not is_same_site(source, token):
        summary += f", in place of {source.site}{staying}"
        replaces = source.uuid
    call = program_call(snapshot, "receive_pool", pool.peer.at)(pool=name, peer=asdict(token), replaces=replaces)
    blocked = why_unusable(snapshot, token)
    yield cluster_step(snapshot, subject, action, summary, call, blocked=blocked, destroys=target if replaces else None)


def _ended(pool: MirroredPool | None, found: PoolMirror, record: PoolRecord) -> list[str]:
    """The images that this site has sent and no longer names, or names with another mode."""
    primary = [name for name, image in found.mirrored.items() if image.primary]
    named = matching(primary, pool.patterns if pool else ())
    dropped = set(matching(primary, record.images)).difference(named)
    if not pool or pool.mode == WHOLE_POOL:
        return sorted(dropped)
    return sorted({*dropped, *(name for name in named if found.mirrored[name].mode != pool.mode)})


def _images(
    snapshot: CephSnapshot, name: str, pool: MirroredPool | None, found: PoolMirror, record: PoolRecord
) -> Iterator[Step]:
    if ended := {image: found.mirrored[image].global_id for image in _ended(pool, found, record)}:
        summary = f"stop mirroring {listing(ended)}: the other site deletes its copies"
        if pool and (again := matching(ended, pool.images)):
            summary += f", and gets {listing(again)} anew by {pool.mode}"
        identity = hashlib.sha256(repr(ended).encode()).hexdigest()
        target = Target(f"copies/pool/{name}", f"ceph {snapshot.fsid} pool {found.id} images {identity}", data=True)
        end = program_call(snapshot, "unmirror_images")(pool=name, images=ended)
        yield cluster_step(snapshot, f"copies of pool {name}", "delete", summary, end, destroys=target)
    if pool and (new := matching(found.unmirrored, pool.images)):
        begin = program_call(snapshot, "mirror_images", pool.at)(pool=name, images=new, mode=pool.mode)
        waits = "the pool's new mode" if found.mode == WHOLE_POOL else ""
        yield cluster_step(
            snapshot, f"images of pool {name}", "mirror", f"{listing(new)}, by {pool.mode}", begin, waits=waits
        )


def _schedule(
    snapshot: CephSnapshot, name: str, pool: MirroredPool | None, found: PoolMirror, record: PoolRecord
) -> Iterator[Step]:
    subject = f"schedule of pool {name}"
    before = ", ".join(map(str, found.schedules))
    if pool and (schedule := pool.schedule):
        if found.schedules != [schedule]:
            call = program_call(snapshot, "schedule_pool", pool.at)
            summary = f"{before} → {schedule}" if before else str(schedule)
            change = call(pool=name, interval=schedule.interval, start=schedule.start)
            yield cluster_step(snapshot, subject, "set", summary, change)
    elif found.schedules and record.schedule:
        remove = program_call(snapshot, "schedule_pool")(pool=name, interval="", start="")
        target = _target(snapshot, name, found, "schedule")
        summary = f"changes are no longer sent {before}"
        yield cluster_step(snapshot, subject, "remove", summary, remove, destroys=target)

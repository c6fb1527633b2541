"""The mirroring of RBD pools."""

from __future__ import annotations

import re
import subprocess
import time
from contextlib import suppress
from typing import Any, Iterable, Iterator

import rbd

from moorage.ceph.mirroring.program.clusters import (
    Json,
    Trouble,
    credentials_at,
    insist,
    keys_of,
    other_site,
    schedule_of,
    send,
    shown,
    store_credentials,
)

_POOL_MODES = {"": rbd.RBD_MIRROR_MODE_DISABLED, "image": rbd.RBD_MIRROR_MODE_IMAGE, "pool": rbd.RBD_MIRROR_MODE_POOL}
_IMAGE_MODES = {"journal": rbd.RBD_MIRROR_IMAGE_MODE_JOURNAL, "snapshot": rbd.RBD_MIRROR_IMAGE_MODE_SNAPSHOT}
_COPIED_AT = re.compile(r'"local_snapshot_timestamp": ?(\d+)')
RBD = rbd.RBD()


def look_at_pool(cluster: Any, pool: str) -> Json:
    with cluster.open_ioctx(pool) as io:
        mode = next((name for name, number in _POOL_MODES.items() if number == RBD.mirror_mode_get(io)), "")
        names = {image["id"]: image["name"] for image in RBD.list2(io)}
        mirrored = _mirrored(io, names) if mode else {}
        found = {"id": io.get_pool_id(), "mode": mode, "mirrored": mirrored}
        found["unmirrored"] = sorted(set(names.values()) - mirrored.keys())
        schedules = _schedules(cluster, pool)
        found["schedules"] = [schedule_of(it["interval"], (it["start_time"] or "")[:5]) for it in schedules.get("", ())]
        if not mode:
            return found
        peers = list(RBD.mirror_peer_list(io))
        found["receivers"] = [it["site_name"] for it in peers if it["direction"] != rbd.RBD_MIRROR_PEER_DIRECTION_RX]
        statuses = list(RBD.mirror_image_status_list(io))
        found["errors"] = dict(_errors(statuses))
        attended = {it["name"] for it in statuses if _is_attended(it, mirrored.get(it["name"], {}))}
        found["unattended"] = sorted(mirrored.keys() - attended)
        sent = (it for it in statuses if mirrored.get(it["name"], {}).get("primary") and it["name"] not in schedules)
        found["ages"] = dict(_ages(sent))
        if source := _source(peers):
            client = source["client_name"].partition(".")[2]
            credentials = shown(credentials_at(cluster, _pool_key(io, source["uuid"])))
            found["source"] = dict(credentials, uuid=source["uuid"], site=source["site_name"], client=client)
        return found


def _mirrored(io: Any, names: dict[str, str]) -> Json:
    """The mirrored images, by name. A copy that waits for its first snapshot is only in the pool's own register."""
    found = {
        number: {"mode": "", "primary": False, "global_id": ""} for number in keys_of(io, "rbd_mirroring", "image_")
    }
    modes = {number: name for name, number in _IMAGE_MODES.items()}
    for number, info in RBD.mirror_image_info_list(io):
        if info["state"] in (rbd.RBD_MIRROR_IMAGE_ENABLED, rbd.RBD_MIRROR_IMAGE_DISABLING):
            found[number] = {"mode": modes[info["mode"]], "primary": info["primary"], "global_id": info["global_id"]}
    return {names[number]: image for number, image in found.items() if number in names}


def _is_attended(status: Json, image: Json) -> bool:
    """Whether a daemon of the site that receives an image is up, and reports on it."""
    reports = status.get("remote_statuses", ()) if image.get("primary") else [status]
    return any(report["up"] for report in reports)


def _errors(statuses: list[Json]) -> Iterator[tuple[str, str]]:
    for image in statuses:
        for status in (image, *image.get("remote_statuses", ())):
            if status["state"] == rbd.MIRROR_IMAGE_STATUS_STATE_ERROR:
                yield image["name"], status["description"]


def _ages(statuses: Iterable[Json]) -> Iterator[tuple[str, int]]:
    for image in statuses:
        reports = " ".join(it["description"] for it in image.get("remote_statuses", ()))
        if times := _COPIED_AT.findall(reports):
            yield image["name"], int(time.time()) - min(map(int, times))


def _schedules(cluster: Any, pool: str) -> dict[str, list[Json]]:
    """By image, and the pool's own under the empty name."""
    levels = send(cluster, "rbd mirror snapshot schedule list", level_spec=f"{pool}/").values()
    return {it["name"].partition("/")[2]: it["schedule"] for it in levels if it["name"].startswith(f"{pool}/")}


def _source(peers: list[Json]) -> Json | None:
    """The peer from which a pool receives. Ceph allows one."""
    return next((peer for peer in peers if peer["direction"] != rbd.RBD_MIRROR_PEER_DIRECTION_TX), None)


def _pool_key(io: Any, peer: str) -> str:
    return f"rbd/mirror/peer/{io.get_pool_id()}/{peer}"


def set_pool_mode(cluster: Any, pool: str, mode: str) -> None:
    with cluster.open_ioctx(pool) as io:
        RBD.mirror_mode_set(io, _POOL_MODES[mode])


def receive_pool(cluster: Any, pool: str, peer: Json, replaces: str) -> None:
    """Receive from a peer. `replaces` is the one that the plan showed, which is cut if it is another site."""
    with other_site(peer) as other:
        if not other.pool_exists(pool):
            raise Trouble(f"the other site has no pool {pool}; a mirrored pool has one name at both sites")
        with other.open_ioctx(pool) as theirs:
            if RBD.mirror_mode_get(theirs) == rbd.RBD_MIRROR_MODE_DISABLED:
                raise Trouble(f"the other site does not mirror pool {pool}; add it to 'mirroring' there, and apply")
            mirror_uuid = RBD.mirror_uuid_get(theirs)
        site = RBD.mirror_site_name_get(other)
    with cluster.open_ioctx(pool) as io:
        peers = list(RBD.mirror_peer_list(io))
        same = next((it for it in peers if it["mirror_uuid"] == mirror_uuid or it["site_name"] == site), None)
        source = _source(peers)
        if source and source is not same:
            if source["uuid"] != replaces:
                raise Trouble(f"pool {pool} receives from {source['site_name']}, which is another site; plan again")
            cut_pool_peer(cluster, pool, replaces)
        client = f"client.{peer['client']}"
        number = same["uuid"] if same else RBD.mirror_peer_add(io, site, client, rbd.RBD_MIRROR_PEER_DIRECTION_RX)
        RBD.mirror_peer_set_client(io, number, client)
        store_credentials(cluster, _pool_key(io, number), peer)
    if same and same is not source:
        _set_direction(pool, number, "rx-tx")


def cut_pool_peer(cluster: Any, pool: str, peer: str) -> None:
    """Stop receiving from a peer. If it also receives from this pool, that goes on."""
    with cluster.open_ioctx(pool) as io:
        directions = {it["uuid"]: it["direction"] for it in RBD.mirror_peer_list(io)}
        if directions.get(peer) == rbd.RBD_MIRROR_PEER_DIRECTION_RX:
            RBD.mirror_peer_remove(io, peer)
        elif peer in directions:
            send(cluster, "config-key rm", key=_pool_key(io, peer))
            _set_direction(pool, peer, "tx-only")
        _await_daemons_leaving(io, pool)


def _await_daemons_leaving(io: Any, pool: str) -> None:
    """rbd-mirror reads a pool's peers every 30 s. Until then it still deletes each copy that the peer stops sending."""
    deadline = time.monotonic() + 120
    while any(status["up"] for status in RBD.mirror_image_status_list(io)):
        if time.monotonic() > deadline:
            cure = "run `moorage orch restart rbd-mirror` before the other site ends its mirroring"
            raise Trouble(f"rbd-mirror still receives pool {pool}, 120 s after its peer was taken out; {cure}")
        time.sleep(1)


def _set_direction(pool: str, peer: str, direction: str) -> None:
    # The bindings lack this call.
    words = ["rbd", "mirror", "pool", "peer", "set", pool, peer, "direction", direction]
    ran = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    if ran.returncode:
        raise Trouble(f"`{' '.join(words)}` failed: {ran.stderr.strip()}")


def mirror_images(cluster: Any, pool: str, images: list[str], mode: str) -> None:
    """Mirror images. One that Ceph refuses does not hold up the others."""
    refused = []
    with cluster.open_ioctx(pool) as io:
        for name in images:
            try:
                with rbd.Image(io, name) as image:
                    _mirror_image(image, mode)
            except rbd.ImageNotFound:
                continue
            except (rbd.Error, Trouble) as error:
                refused.append(f"{name} ({error})")
    if refused:
        cure = "a clone needs its parent to be mirrored; or take them out of 'images'"
        raise Trouble(f"Ceph refuses to mirror {', '.join(refused[:8])}; {cure}")


def _mirror_image(image: Any, mode: str) -> None:
    if image.mirror_image_get_info()["state"] != rbd.RBD_MIRROR_IMAGE_DISABLED:
        return
    if mode == "journal":
        for feature in (rbd.RBD_FEATURE_EXCLUSIVE_LOCK, rbd.RBD_FEATURE_JOURNALING):
            if not image.features() & feature:
                image.update_features(feature, True)
    image.mirror_image_enable(_IMAGE_MODES[mode])


def unmirror_images(cluster: Any, pool: str, images: dict[str, str]) -> None:
    """Stop mirroring the images that still have these global ids, and are still primary here."""
    with cluster.open_ioctx(pool) as io:
        if RBD.mirror_mode_get(io) == rbd.RBD_MIRROR_MODE_POOL:
            RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_IMAGE)
        for name, global_id in images.items():
            with suppress(rbd.ImageNotFound), rbd.Image(io, name) as image:
                info = image.mirror_image_get_info()
                if info["primary"] and info["global_id"] == global_id:
                    image.mirror_image_disable(False)


def schedule_pool(cluster: Any, pool: str, interval: str, start: str) -> None:
    """Give a pool this one schedule, or with no interval none. The new one is added first."""
    level = f"{pool}/"
    if interval:
        at = {"start_time": f"{start}:00"} if start else {}
        insist(cluster, "rbd mirror snapshot schedule add", level_spec=level, interval=interval, **at)
    for it in _schedules(cluster, pool).get("", ()):
        if (it["interval"], (it["start_time"] or "")[:5]) != (interval, start):
            at = {"start_time": it["start_time"]} if it["start_time"] else {}
            insist(cluster, "rbd mirror snapshot schedule remove", level_spec=level, interval=it["interval"], **at)


def unmirror_pool(cluster: Any, pool: str) -> None:
    """Turn a pool's mirroring off, if it has no mirrored image at this moment."""
    with cluster.open_ioctx(pool) as io:
        if _mirrored(io, {image["id"]: image["name"] for image in RBD.list2(io)}):
            raise Trouble(f"pool {pool} has mirrored images now; plan again")
        # From the mode `pool`, Ceph would stop mirroring any image that has just been made.
        RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_IMAGE)
        for peer in list(RBD.mirror_peer_list(io)):
            RBD.mirror_peer_remove(io, peer["uuid"])
        RBD.mirror_mode_set(io, rbd.RBD_MIRROR_MODE_DISABLED)

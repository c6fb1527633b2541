"""The commands that bring a pool's settings to what is declared, and what the pool would lose by them."""

from collections.abc import Iterator
from typing import Any

from moorage.ceph.drives.sizes import shown
from moorage.ceph.model import AUTOSCALE_MODE, MAX_BYTES, MAX_OBJECTS, Pool
from moorage.ceph.remote.pools import UNINITIALISED
from moorage.ceph.state import PoolState

Command = dict[str, Any]

# These write in place, which an erasure-coded pool must be told to allow.
_OVERWRITING = ("rbd", "cephfs")
_NEARLY_FULL = 0.9


def setting_command(pool: str, setting: str, value: object) -> Command:
    if setting in (MAX_BYTES, MAX_OBJECTS):
        return {"prefix": "osd pool set-quota", "pool": pool, "field": setting.removeprefix("quota_"), "val": value}
    return {"prefix": "osd pool set", "pool": pool, "var": setting, "val": str(value)}


def changes(name: str, pool: Pool, found: PoolState) -> dict[str, list[Command]]:
    """The commands that are still needed, under their descriptions."""
    needed = {}
    resized = pool.size not in (0, found.size)
    if resized:
        needed[f"size {found.size} -> {pool.size}"] = [setting_command(name, "size", pool.size)]
    # A new size resets min_size.
    if pool.min_size and (resized or pool.min_size != found.min_size):
        needed[f"min_size {found.min_size} -> {pool.min_size}"] = [setting_command(name, "min_size", pool.min_size)]
    for setting, old, new in _differing(pool, found):
        description = f"{setting} {shown_value(setting, old)} -> {shown_value(setting, new)}"
        needed[description] = [setting_command(name, setting, new)]
    if pool.pg_num not in (0, found.pg_num_target):
        needed[f"pg_num {found.pg_num_target} -> {pool.pg_num}"] = [setting_command(name, "pg_num", pool.pg_num)]
    if pool.erasure and pool.application in _OVERWRITING and not found.overwrites:
        needed["overwrites allowed"] = [setting_command(name, "allow_ec_overwrites", "true")]
    if pool.application and pool.application not in found.applications:
        needed[f"application {pool.application}"] = _enabling(name, pool)
    return needed


def _differing(pool: Pool, found: PoolState) -> Iterator[tuple[str, str, str]]:
    """Each plain setting that differs, with its old and its new value."""
    wanted = pool.settings | ({AUTOSCALE_MODE: pool.autoscale_mode} if pool.autoscale_mode else {})
    current = {AUTOSCALE_MODE: "on" if found.autoscaled else "off"} | found.settings
    for setting, new in wanted.items():
        if (old := current.get(setting, "")) != new and (old or new not in ("0", "false")):
            yield setting, old, new


def shown_value(setting: str, value: str) -> str:
    if value in ("", "0"):
        return "unset"
    return shown(int(value)) if setting == MAX_BYTES else value


def _enabling(name: str, pool: Pool) -> list[Command]:
    """Give a pool its application. One that can hold RBD images is first marked, until `rbd pool init` has run."""
    enable = {"prefix": "osd pool application enable", "pool": name, "app": pool.application}
    mark = {"prefix": "config-key set", "key": UNINITIALISED + name, "val": "true"}
    holds_images = pool.application == "rbd" and not pool.erasure
    return [*([mark] if holds_images else []), enable | {"yes_i_really_mean_it": True}]


def losses(pool: Pool, found: PoolState) -> Iterator[str]:
    """What would be lower than it is: its copies, its placement groups, or the room that its writers have."""
    if 0 < pool.size < found.size:
        yield f"size {pool.size}"
    if 0 < pool.min_size < found.min_size:
        yield f"min_size {pool.min_size}"
    if 0 < pool.pg_num < found.pg_num_target:
        yield f"pg_num {pool.pg_num}"
    for setting in (MAX_BYTES, MAX_OBJECTS):
        old = int(found.settings.get(setting, 0))
        new = int(pool.settings.get(setting, 0))
        if new and (new < old or (not old and found.usage.get(setting, 0) >= new * _NEARLY_FULL)):
            yield f"{setting} {new}"


def usage_note(pool: Pool, found: PoolState) -> str:
    """What a pool holds, for a plan that changes its quota."""
    quotas = [setting for setting, _, new in _differing(pool, found) if setting in found.usage and new != "0"]
    held = {MAX_BYTES: shown(found.usage.get(MAX_BYTES, 0)), MAX_OBJECTS: f"{found.usage.get(MAX_OBJECTS)} objects"}
    return f"it holds {' in '.join(held[setting] for setting in quotas)}" if quotas else ""

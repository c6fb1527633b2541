"""Reading pools and CRUSH rules."""

from collections.abc import Iterator

from moorage.base.keys import Boolean, Child, Choice, Integer, Section
from moorage.ceph.drives.sizes import as_bytes
from moorage.ceph.model import (
    AUTOSCALE_MODE,
    BUCKET_TYPES,
    MAX_BYTES,
    MAX_OBJECTS,
    TARGET_RATIO,
    CrushRule,
    Erasure,
    Pool,
)
from moorage.ceph.reading.names import NAME_CURE, Name, is_name
from moorage.ceph.reading.numbers import Bytes, Ratio

_FAILURE_DOMAINS = ("osd", *BUCKET_TYPES[:-1])
_CHOICES = (AUTOSCALE_MODE, "compression_mode", "compression_algorithm")


class ErasureKeys(Section):
    k = Integer("The number of data chunks", 2, least=2, most=32, required=True, example="2")
    m = Integer("The number of coding chunks", 1, least=1, most=32, required=True, example="1")


class PoolKeys(Section):
    application = Name("rbd, rgw, cephfs or a name of your own")
    size = Integer("The number of copies", least=1, most=10, example="3")
    min_size = Integer("The fewest copies with which it serves", least=1, most=64, example="2")
    pg_num = Integer("A power of two. It turns the autoscaler off", least=1, most=65536, example="32")
    failure_domain = Choice("What no two copies share", _FAILURE_DOMAINS)
    device_class = Name("Use only OSDs of this class")
    erasure = Child("Erasure coding, fixed for the pool's life", ErasureKeys)
    crush_rule = Name("A rule under 'crush_rules', or one that the cluster has")
    pg_autoscale_mode = Choice("Whether the autoscaler sets its placement groups", ("on", "warn", "off"))
    target_size_ratio = Ratio("Its expected share of the data, beside other pools' ratios")
    bulk = Boolean("Whether the autoscaler gives it its full number of placement groups from the start")
    compression_mode = Choice("When data is compressed", ("none", "passive", "aggressive", "force"))
    compression_algorithm = Choice("How data is compressed", ("snappy", "zlib", "zstd", "lz4"))
    quota_max_bytes = Bytes("The data at which writes block, or 0 for no limit")
    quota_max_objects = Integer("The objects at which writes block, or 0 for no limit", most=1 << 62, example="1000000")


class RuleKeys(Section):
    root = Name("The bucket under which it chooses", "default")
    failure_domain = Choice("What no two copies share", _FAILURE_DOMAINS, "host")
    device_class = Name("Use only OSDs of this class")
    erasure = Child("Makes it a rule for pools with this erasure coding", ErasureKeys)


def read_pools(named: Iterator[tuple[str, PoolKeys]]) -> dict[str, Pool]:
    # Ceph's own pools, such as .mgr, start with a dot.
    return {str(name): _pool(pool) for name, pool in named if _is_named(name.removeprefix("."), pool, "pool", name)}


def read_rules(named: Iterator[tuple[str, RuleKeys]]) -> dict[str, CrushRule]:
    return {
        str(name): CrushRule(rule.at, rule.root, rule.failure_domain, rule.device_class, _erasure(rule))
        for name, rule in named
        if _is_named(name, rule, "rule", name)
    }


def _is_named(bare: str, fields: Section, noun: str, name: str) -> bool:
    if not is_name(bare):
        fields.faults.add(fields.at, f"a {noun} cannot be named {name!r}", NAME_CURE)
    return is_name(bare)


def _erasure(fields: PoolKeys | RuleKeys) -> Erasure | None:
    return Erasure(fields.erasure.k, fields.erasure.m) if "erasure" in fields else None


def _pool(fields: PoolKeys) -> Pool:
    pool = Pool(
        fields.at,
        application=fields.application,
        size=_copies(fields),
        min_size=fields.min_size,
        pg_num=fields.pg_num,
        failure_domain=fields.failure_domain,
        device_class=fields.device_class,
        erasure=_erasure(fields),
        crush_rule=fields.crush_rule,
        settings=_settings(fields),
    )
    _check_shape(fields, pool)
    _check_scaling(fields, pool)
    if "application" not in fields:
        message = f"{fields.what} has no application, and Ceph warns of such a pool"
        fields.faults.warn(fields.at, message, "add application: rbd, rgw, cephfs or a name of your own")
    return pool


def _copies(fields: PoolKeys) -> int:
    text = str(fields.data.get("size", ""))
    if text[-1:].isalpha() and as_bytes(text):
        cure = f"to limit its data, write {MAX_BYTES}: {text}"
        fields.fault("size", f"'size' in {fields.what} is its number of copies", cure)
        return 0
    return fields.size


def _settings(fields: PoolKeys) -> dict[str, str]:
    """The plain settings that are given, spelled as they are when they are read from the cluster."""
    settings = {name: value for name in _CHOICES if (value := fields.declared[name].read(fields))}
    if (ratio := fields.target_size_ratio) is not None:
        settings[TARGET_RATIO] = f"{ratio:g}"
    if "bulk" in fields:
        settings["bulk"] = str(fields.bulk).lower()
    if (size := fields.quota_max_bytes) is not None:
        settings[MAX_BYTES] = str(size)
    if MAX_OBJECTS in fields:
        settings[MAX_OBJECTS] = str(fields.quota_max_objects)
    return settings


def _check_shape(fields: PoolKeys, pool: Pool) -> None:
    if pool.erasure and pool.size:
        fields.fault("size", f"{fields.what} is erasure-coded, so its size is k + m", "remove 'size'")
    least = pool.erasure.k if pool.erasure else 1
    if pool.min_size and pool.width and not least <= pool.min_size <= pool.width:
        fields.wrong("min_size", f"from {least} to {pool.width}", str(pool.width))
    if pool.crush_rule and (pool.failure_domain or pool.device_class):
        cure = "move 'failure_domain' and 'device_class' into the rule"
        fields.fault("crush_rule", f"{fields.what} has a rule by name, which says where its data goes", cure)


def _check_scaling(fields: PoolKeys, pool: Pool) -> None:
    if pool.pg_num & pool.pg_num - 1:
        fields.wrong("pg_num", "a power of two", str(1 << pool.pg_num.bit_length()))
    if pool.pg_num and pool.autoscale_mode == "on":
        fields.fault("pg_num", "the autoscaler is on, and would change 'pg_num'", "remove one of them")
    hinted = pool.settings.get(TARGET_RATIO, "0") != "0" or pool.settings.get("bulk") == "true"
    if hinted and pool.autoscale_mode == "off":
        message = f"the autoscaler is off for {fields.what}, and only it reads 'target_size_ratio' and 'bulk'"
        fields.faults.add(fields.at, message, "remove those, or write pg_autoscale_mode: warn")

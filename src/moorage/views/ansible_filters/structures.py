"""Lists and mappings: reshaping, merging, and as sets."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from moorage.views.language.costs import weigh
from moorage.views.language.scope import spend

_NULLS = (None, "None", "null")
_LIST_MERGES: dict[str, Callable[[list[Any], list[Any]], list[Any]]] = {
    "replace": lambda old, new: new,
    "keep": lambda old, new: old,
    "append": lambda old, new: old + new,
    "prepend": lambda old, new: new + old,
    "append_rp": lambda old, new: _without(old, new) + new,
    "prepend_rp": lambda old, new: new + _without(old, new),
}


def _charge_pairs(first: list[Any], second: list[Any]) -> None:
    spend(len(first) * (len(second) / 16 + weigh(second) / 4096))


def _without(items: list[Any], unwanted: list[Any]) -> list[Any]:
    try:
        known = set(unwanted)
        return [item for item in items if item not in known]
    except TypeError:
        _charge_pairs(items, unwanted)
        return [item for item in items if item not in unwanted]


def distinct(items: Iterable[Any]) -> list[Any]:
    items = list(items)
    try:
        return list(dict.fromkeys(items))
    except TypeError:
        _charge_pairs(items, items)
        return [item for index, item in enumerate(items) if items.index(item) == index]


def _only_numbers(*lists: list[Any]) -> bool:
    """Ansible gives numbers in the order of Python's sets. For texts, that order differs from run to run."""
    return all(isinstance(item, int | float) for items in lists for item in items)


def union(a: Iterable[Any], b: Iterable[Any]) -> list[Any]:
    first, second = list(a), list(b)
    return list(set(first) | set(second)) if _only_numbers(first, second) else distinct(first + second)


def difference(a: Iterable[Any], b: Iterable[Any]) -> list[Any]:
    first, second = list(a), list(b)
    return list(set(first) - set(second)) if _only_numbers(first, second) else distinct(_without(first, second))


def intersect(a: Iterable[Any], b: Iterable[Any]) -> list[Any]:
    first, second = list(a), list(b)
    if _only_numbers(first, second):
        return list(set(first) & set(second))
    return distinct(_without(first, _without(first, second)))


def symmetric_difference(a: Iterable[Any], b: Iterable[Any]) -> list[Any]:
    first, second = list(a), list(b)
    if _only_numbers(first, second):
        return list(set(first) ^ set(second))
    return distinct(_without(first, second) + _without(second, first))


def is_subset(a: Iterable[Any], b: Iterable[Any]) -> bool:
    return set(a) <= set(b)


def is_superset(a: Iterable[Any], b: Iterable[Any]) -> bool:
    return set(a) >= set(b)


def flatten(mylist: Iterable[Any], levels: int | None = None, skip_nulls: bool = True) -> list[Any]:
    flat = []
    for item in mylist:
        spend(1 / 8)
        if isinstance(item, list | tuple) and (levels is None or int(levels) > 0):
            flat += flatten(item, None if levels is None else int(levels) - 1, skip_nulls)
        elif not (skip_nulls and item in _NULLS):
            flat.append(item)
    return flat


def combine(*terms: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    if list_merge not in _LIST_MERGES:
        raise ValueError(f"list_merge must be one of {', '.join(_LIST_MERGES)}")
    merged: dict[Any, Any] = {}
    for mapping in flatten(terms, levels=1):
        if not isinstance(mapping, Mapping):
            raise TypeError("combine takes only mappings")
        merged = _merged(merged, mapping, recursive, list_merge)
    return merged


def _merged(low: Mapping[Any, Any], high: Mapping[Any, Any], recursive: bool, list_merge: str) -> dict[Any, Any]:
    spend((len(low) + len(high)) / 8)
    merged = dict(low)
    if list_merge != "replace" and weigh(merged) and merged == high:
        return merged
    for key, new in high.items():
        old = merged.get(key)
        if recursive and isinstance(old, Mapping) and isinstance(new, Mapping):
            merged[key] = _merged(old, new, recursive, list_merge)
        elif isinstance(old, list) and isinstance(new, list):
            merged[key] = _LIST_MERGES[list_merge](old, new)
        else:
            merged[key] = new
    return merged


def dict2items(mydict: Mapping[Any, Any], key_name: str = "key", value_name: str = "value") -> list[dict[str, Any]]:
    if not isinstance(mydict, Mapping):
        raise TypeError("dict2items takes a mapping")
    return [{key_name: key, value_name: value} for key, value in mydict.items()]


def items2dict(mylist: list[Any], key_name: str = "key", value_name: str = "value") -> dict[Any, Any]:
    if not isinstance(mylist, list | tuple) or not all(isinstance(item, Mapping) for item in mylist):
        raise TypeError("items2dict takes a list of mappings")
    if not all(key_name in item and value_name in item for item in mylist):
        raise ValueError(f"items2dict needs the keys '{key_name}' and '{value_name}' in each item")
    return {item[key_name]: item[value_name] for item in mylist}


def rekey_on_member(data: Any, key: str, duplicates: str = "error") -> dict[Any, Any]:
    if duplicates not in ("error", "overwrite"):
        raise ValueError("duplicates must be 'error' or 'overwrite'")
    keyed = {}
    for item in data.values() if isinstance(data, Mapping) else data:
        if not isinstance(item, Mapping) or key not in item:
            raise ValueError(f"rekey_on_member needs mappings that have the key '{key}'")
        if duplicates == "error" and item[key] in keyed:
            raise ValueError(f"two items have the same '{key}'")
        keyed[item[key]] = item
    return keyed


def subelements(obj: Any, subelements: str | list[str], skip_missing: bool = False) -> list[tuple[Any, Any]]:
    path = subelements.split(".") if isinstance(subelements, str) else subelements
    pairs = []
    for item in obj.values() if isinstance(obj, Mapping) else obj:
        inner = item
        for key in path:
            if not isinstance(inner, Mapping):
                raise TypeError(f"subelements cannot read '{key}' of what is no mapping")
            if key not in inner and not skip_missing:
                raise ValueError(f"an item has no key '{key}'")
            inner = inner.get(key, [])
            if inner == [] and skip_missing:
                break
        if not isinstance(inner, list):
            raise TypeError(f"'{path[-1]}' of each item must be a list")
        spend(len(inner) / 2)
        pairs += [(item, each) for each in inner]
    return pairs


def _tuples(made: Iterable[tuple[Any, ...]], count: int, width: int) -> list[tuple[Any, ...]]:
    spend(min(count, 1 << 40) * (1 + width / 8))
    return list(made)


def zipped(*lists: Iterable[Any], strict: bool = False) -> list[tuple[Any, ...]]:
    lengths = [len(list(each)) for each in lists]
    return _tuples(zip(*lists, strict=strict), min(lengths), len(lists))


def zip_longest(*lists: Iterable[Any], fillvalue: Any = None) -> list[tuple[Any, ...]]:
    lengths = [len(list(each)) for each in lists]
    return _tuples(itertools.zip_longest(*lists, fillvalue=fillvalue), max(lengths), len(lists))


def product(*lists: Iterable[Any], repeat: int = 1) -> list[tuple[Any, ...]]:
    spend(abs(repeat) * len(lists))
    count = math.prod(len(list(each)) for each in lists) ** min(repeat, 64)
    return _tuples(itertools.product(*lists, repeat=repeat), count, len(lists) * repeat)


def permutations(iterable: Iterable[Any], r: int | None = None) -> list[tuple[Any, ...]]:
    items = list(iterable)
    width = len(items) if r is None else r
    if width > len(items):
        return []
    return _tuples(itertools.permutations(items, width), math.perm(len(items), min(width, 64)), width)


def combinations(iterable: Iterable[Any], r: int) -> list[tuple[Any, ...]]:
    items = list(iterable)
    if r > len(items):
        return []
    return _tuples(itertools.combinations(items, r), math.comb(len(items), min(r, len(items) - r, 64)), r)

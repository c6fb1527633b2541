"""`merge`: laying a stronger value over a weaker one."""

from typing import Any

import msgspec

from moorage.base.errors import nearest
from moorage.base.fields import kind_of
from moorage.base.values import Secret, revealed
from moorage.views.language.scope import LinkError
from moorage.views.model import Setting

DELETE = "<delete>"
"""As the value of a key, it takes that key out of the weaker mappings. As an item, it drops the weaker lists."""


class Clash(Exception):
    """Raised for two values that cannot be merged, since they have different shapes at `path`."""

    def __init__(self, path: tuple[str, ...], weaker: Any, stronger: Any) -> None:
        self.path, self._weaker, self._stronger = path, kind_of(weaker), kind_of(stronger)
        self.secret = False

    def error(self, weaker_place: str, stronger_place: str) -> LinkError:
        """The refusal that names both places. The keys of a secret are not shown."""
        where = f"at '{'.'.join(self.path)}', " if self.path and not self.secret else ""
        message = f"{where}{stronger_place} is {self._stronger} and {weaker_place} is {self._weaker}"
        cure = "give both the same shape"
        if self.path:
            cure += f", or take the key out with {'KEY' if self.secret else self.path[-1]}: {DELETE}"
        return LinkError(f"{message}, which cannot be merged", cure)


def merge(weaker: Any, stronger: Any, setting: Setting | None = None) -> Any:
    """Two values merged into one.

    Mappings merge key by key, and lists are joined if the setting says so. Anything replaces null.

    Without a setting, two writes for one scope become one. That keeps its deletions, for what it is laid over later.
    """
    secret = type(weaker) is Secret or type(stronger) is Secret
    try:
        merged = _merged(revealed(weaker), revealed(stronger), (), setting)
    except Clash as clash:
        clash.secret = secret
        raise
    return Secret(merged) if secret else merged


def _merged(weaker: Any, stronger: Any, path: tuple[str, ...], setting: Setting | None) -> Any:
    if weaker == DELETE:
        weaker = None
    if weaker is not None and _shape(weaker) is not _shape(stronger):
        raise Clash(path, weaker, stronger)
    if isinstance(stronger, list) and setting and setting.lists:
        return _joined(weaker or [], stronger, setting)
    if not isinstance(stronger, dict):
        return stronger
    merged = dict(weaker or {})
    for key, value in stronger.items():
        if value != DELETE:
            merged[key] = _merged(merged.get(key), value, (*path, key), setting)
        elif setting:
            merged.pop(key, None)
        else:
            merged[key] = DELETE
    return merged


def _joined(weaker: list[Any], stronger: list[Any], setting: Setting) -> list[Any]:
    added = [item for item in stronger if not _is_deletion(item)]
    if DELETE in stronger:
        weaker = []
    elif len(added) < len(stronger):
        taken_out = {_identity(item[DELETE]) for item in stronger if _is_deletion(item)}
        weaker = [item for item in weaker if _identity(item) not in taken_out]
    items = weaker + added if setting.lists == "append" else added + weaker
    if not setting.unique:
        return items
    first: dict[bytes, Any] = {}
    for item in items:
        first.setdefault(_identity(item), item)
    return list(first.values())


def _is_deletion(item: Any) -> bool:
    return bool(item == DELETE or (isinstance(item, dict) and item.keys() == {DELETE}))


def _identity(item: Any) -> bytes:
    """A key that two equal items share. The order of a mapping's keys does not count, and 1 is not true."""
    return msgspec.json.encode(item, order="sorted")


def _shape(value: Any) -> type | None:
    return type(value) if isinstance(value, dict | list) else None


def holds(value: Any, path: tuple[str, ...]) -> bool:
    value = revealed(value)
    for key in path:
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return True


def refuse_unmergeable(value: Any, setting: Setting) -> None:
    """Refuse a value that asks for a merge which its setting does not make."""
    if setting.lists and not setting.deep and not isinstance(value, list):
        cure = f"for the lists in a mapping, write merge: [deep, {setting.lists}]"
        if not isinstance(value, dict):
            cure = "write it as [ITEM]"
        raise LinkError(f"'merge: {setting.lists}' joins lists, and this is {kind_of(value)}", cure)
    if not setting.deep and _deletes_a_key(value):
        raise LinkError(f"{DELETE} takes a key out only under 'merge: deep'", "leave the key out, or add that")
    if not setting.lists and _deletes_an_item(value):
        raise LinkError(f"{DELETE} takes items out only under 'merge: append'", "leave them out, or add that")


def _deletes_a_key(value: Any) -> bool:
    return isinstance(value, dict) and any(item == DELETE or _deletes_a_key(item) for item in value.values())


def _deletes_an_item(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_deletes_an_item, value.values()))
    return isinstance(value, list) and any(map(_is_deletion, value))


def misspelt_deletion(value: Any, others: list[Any]) -> LinkError | None:
    """The refusal of a `<delete>` that finds nothing in any of a setting's values, and nearly names what is there."""
    if isinstance(value, list):
        items = [item for other in others if isinstance(other, list) for item in other if isinstance(item, str)]
        named = [item[DELETE] for item in value if isinstance(item, dict) and _is_deletion(item)]
        return _near_miss("item", named, items)
    if not isinstance(value, dict):
        return None
    mappings = [other for other in others if isinstance(other, dict)]
    keys = [key for other in mappings for key, item in other.items() if item != DELETE]
    errors = [_near_miss("key", [key for key, item in value.items() if item == DELETE], keys)]
    errors += [misspelt_deletion(item, [other.get(key) for other in mappings]) for key, item in value.items()]
    return next(filter(None, errors), None)


def _near_miss(what: str, named: list[Any], present: list[str]) -> LinkError | None:
    for name in named:
        if isinstance(name, str) and name not in present and (near := nearest(name, set(present))):
            return LinkError(f"there is no {what} '{name}' to delete", f"did you mean '{near}'? If not, remove this")
    return None


def deletes(value: Any) -> bool:
    return _deletes_a_key(value) or _deletes_an_item(value)

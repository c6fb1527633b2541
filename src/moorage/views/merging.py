"""`merge: deep`: laying a stronger value over a weaker one."""

from typing import Any

from moorage.base.fields import kind_of
from moorage.base.values import Secret, revealed
from moorage.views.language.scope import LinkError

DELETE = "<delete>"
"""As the value of a key, it takes that key out of the weaker mappings."""


class Clash(Exception):
    """The two values have different shapes at `path`, so one of them is not what its author took it for."""

    def __init__(self, path: tuple[str, ...], weaker: Any, stronger: Any) -> None:
        self.path, self._weaker, self._stronger = path, kind_of(weaker), kind_of(stronger)
        self.secret = False

    def error(self, weaker_place: str, stronger_place: str) -> LinkError:
        """The keys of a secret are not shown."""
        where = f"at '{'.'.join(self.path)}', " if self.path and not self.secret else ""
        message = f"{where}{stronger_place} is {self._stronger} and {weaker_place} is {self._weaker}"
        cure = "give both the same shape"
        if self.path:
            cure += f", or take the key out with {'KEY' if self.secret else self.path[-1]}: {DELETE}"
        return LinkError(f"{message}, which cannot be merged", cure)


def merge(weaker: Any, stronger: Any, *, final: bool = True) -> Any:
    """Mappings merge key by key, and a list or a scalar replaces its like. Anything replaces null.

    Unless it is `final`, the result keeps its deletions, for what it is laid over later.
    """
    secret = type(weaker) is Secret or type(stronger) is Secret
    try:
        merged = _merged(revealed(weaker), revealed(stronger), (), final)
    except Clash as clash:
        clash.secret = secret
        raise
    return Secret(merged) if secret else merged


def _merged(weaker: Any, stronger: Any, path: tuple[str, ...], final: bool) -> Any:
    if weaker == DELETE:
        weaker = None
    if weaker is not None and _shape(weaker) is not _shape(stronger):
        raise Clash(path, weaker, stronger)
    if not isinstance(stronger, dict):
        return stronger
    merged = dict(weaker or {})
    for key, value in stronger.items():
        if value != DELETE:
            merged[key] = _merged(merged.get(key), value, (*path, key), final)
        elif final:
            merged.pop(key, None)
        else:
            merged[key] = DELETE
    return merged


def _shape(value: Any) -> type | None:
    return type(value) if isinstance(value, dict | list) else None


def holds(value: Any, path: tuple[str, ...]) -> bool:
    value = revealed(value)
    for key in path:
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return True


def has_deletions(value: Any) -> bool:
    return isinstance(value, dict) and any(item == DELETE or has_deletions(item) for item in value.values())

"""JSON and YAML, written and read."""

import datetime
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from moorage.views.language.costs import weigh
from moorage.views.language.scope import spend, too_large

_WIDEST_INDENT = 64
_ABOUT_VAULTS = ("vault_to_text", "preprocess_unsafe")


def _as_data(value: Any) -> Any:
    """What a writer is given in place of a value that it does not know."""
    if fail := getattr(type(value), "_fail_with_undefined_error", None):
        fail(value)
    if isinstance(value, Mapping):
        weigh(copy := dict(value))
        return copy
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, list | tuple | set | range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not data")


def _as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else _as_data(value)


def _check_layout(options: dict[str, Any]) -> None:
    indent = options.get("indent") or 0
    widths = [len(indent) if isinstance(indent, str) else indent, *map(len, options.get("separators") or ())]
    if max(widths) > _WIDEST_INDENT:
        raise too_large()


def to_json(value: Any, /, *_: Any, **options: Any) -> str:
    _check_layout(options)
    options = {name: option for name, option in options.items() if name not in _ABOUT_VAULTS}
    return json.dumps(value, cls=None, default=_as_json, **options)


def to_nice_json(value: Any, /, indent: int = 4, sort_keys: bool = True, **options: Any) -> str:
    options["separators"] = (",", ": ")
    return to_json(value, indent=indent, sort_keys=sort_keys, **options)


def from_json(text: str, /) -> Any:
    weigh(value := json.loads(text))
    return value


@cache
def _dumper() -> Any:
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        pass

    Dumper.add_representer(None, lambda dumper, value: dumper.represent_data(_as_data(value)))
    return Dumper


@cache
def _loader() -> Any:
    import yaml

    # Not the one in C, which deep nesting crashes.
    class Loader(yaml.SafeLoader):
        def flatten_mapping(self, node: Any) -> None:
            super().flatten_mapping(node)
            spend(len(node.value))

    return Loader


def to_yaml(value: Any, /, *_: Any, default_flow_style: bool | None = None, **options: Any) -> str:
    import yaml

    _check_layout(options)
    try:
        options = {"allow_unicode": True, "encoding": None} | options
        return str(yaml.dump(value, None, _dumper(), default_flow_style=default_flow_style, **options))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def to_nice_yaml(value: Any, /, indent: int = 4, *_: Any, default_flow_style: bool = False, **options: Any) -> str:
    return to_yaml(value, indent=indent, default_flow_style=default_flow_style, **options)


def from_yaml_all(text: Any, /) -> Any:
    import yaml

    if not isinstance(text, str):
        return [] if text is None else text
    spend(len(text) * 2)
    try:
        documents = list(yaml.load_all(text, _loader()))
    except yaml.YAMLError as error:
        raise ValueError(f"the text is not valid YAML: {getattr(error, 'problem', None) or error}") from None
    weigh(documents)
    return documents


def from_yaml(text: Any, /) -> Any:
    if not isinstance(text, str):
        return text
    documents = from_yaml_all(text)
    if len(documents) > 1:
        raise ValueError("the text holds several YAML documents, which from_yaml_all reads")
    return documents[0] if documents else None

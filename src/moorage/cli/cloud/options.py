"""A verb's options, from its signature and its resource's fields; and their text, as the values that it takes."""

import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import click
import msgspec

from moorage.base.errors import InputError, refusal
from moorage.base.text import read_bytes, read_text
from moorage.cloud.core.records import field_types
from moorage.cloud.core.resource_api import ResourceApi, id_field

Shape = Literal["one", "flag", "optional", "list", "map", "content", "whole", "seconds"]

# What a record's annotations cannot tell.
_SHAPES: Mapping[str, Shape] = {
    **dict.fromkeys(("networks", "ports", "volumes", "security_groups", "subnets", "rules", "subports"), "list"),
    **dict.fromkeys(("user_data", "public_key", "data", "password", "secret"), "content"),
    **dict.fromkeys(("public_ip", "boot_volume", "external_network"), "optional"),
    **dict.fromkeys(("reuse", "reuse_ip", "keep_boot_volume"), "flag"),
    "files": "map",
}
_SHAPES_OF_TYPES: Mapping[Any, Shape] = {tuple: "list", Mapping: "map", bool: "flag", float: "seconds", int: "whole"}
_STRUCTURED = (
    *("flavor", "networks", "volumes", "rules", "fixed_ips", "members", "routes", "allocation_pools"),
    *("external_fixed_ips", "subports"),
)
_HELP = {
    "list": "May be given more than once.",
    "map": "May be given more than once; KEY= removes a key.",
    "content": "@FILE reads a file, and @- standard input.",
    "wait": "Whether to wait until the cloud has finished (the default).",
    "dry_run": "Only say what would change.",
    "timeout": "The deadline.",
    "all_projects": "Every project's, for an administrator.",
}
_METAVARS = {"map": "KEY=VALUE", "whole": "N", "seconds": "SECONDS", "optional": "[VALUE]"}


class Signature:
    def __init__(self, api: ResourceApi[Any], verb: str, method: Callable[..., Any]) -> None:
        self.parameters: list[click.Parameter] = []
        self._shapes: dict[str, Shape] = {}
        self._positional: list[str] = []
        for name, parameter in list(inspect.signature(method).parameters.items())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                for field, shape in _fields(api, verb).items():
                    if field not in self._shapes:
                        self._option(field, shape)
            elif parameter.kind is parameter.KEYWORD_ONLY:
                shape = _shape_of(name, parameter.annotation)
                self._option(name, shape, parameter.default is parameter.empty)
            else:
                self._shapes[name] = "content" if _SHAPES.get(name) == "content" else "one"
                if parameter.kind is parameter.POSITIONAL_ONLY:
                    self._positional.append(name)
                required = parameter.default is parameter.empty
                self.parameters.append(
                    click.Argument([name], required=required, metavar="NAME" if name == "ref" else None)
                )

    @property
    def names(self) -> Sequence[str]:
        return list(self._shapes)

    def _option(self, name: str, shape: Shape, required: bool = False) -> None:
        self._shapes[name], flag = shape, f"--{name.replace('_', '-')}"
        settings: dict[str, Any] = {"help": _HELP.get(name) or _HELP.get(shape), "required": required}
        if shape == "flag":
            both = flag if name in ("dry_run", "all_projects") else f"{flag}/--no-{flag[2:]}"
            self.parameters.append(click.Option([both, name], is_flag=True, default=None, **settings))
            return
        if shape == "optional":
            settings |= {"is_flag": False, "flag_value": "true"}
        settings |= {"multiple": shape in ("list", "map"), "type": {"whole": int, "seconds": float}.get(shape, str)}
        self.parameters.append(click.Option([flag, name], metavar=_METAVARS.get(shape, "VALUE"), **settings))

    def arguments(self, given: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        named = {name: _value(name, self._shapes[name], text) for name, text in given.items() if text not in (None, ())}
        return [named.pop(name) for name in self._positional], named


def _fields(api: ResourceApi[Any], verb: str) -> dict[str, Shape]:
    hints = field_types(api.record)
    if verb == "list":
        shapes = {name: _shape_of("", hint) for name, hint in hints.items()}
        return shapes | {ref: "one" for ref in api.refs if id_field(ref) in hints}
    refs = {id_field(ref): ref for ref in api.refs}
    names = sorted(api.editable.split() if verb == "update" else api.settable)
    return {
        (shown := refs.get(name, name)): _shape_of(shown, None if name in api.inputs else hints[name]) for name in names
    }


def _shape_of(name: str, annotation: Any) -> Shape:
    if name in _SHAPES:
        return _SHAPES[name]
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        annotation = typing.get_args(annotation)[0]
    return _SHAPES_OF_TYPES.get(typing.get_origin(annotation) or annotation, "one")


def _value(name: str, shape: Shape, text: Any) -> Any:
    if shape == "map":
        return {key: value for each in text for key, value in _pairs(name, each, split=False).items()}
    if shape == "list":
        return [_item(name, each) for each in text if each]
    if shape == "content":
        return _content(name, text)
    if shape == "optional":
        return {"true": True, "false": False}.get(text, text)
    return sys.stdin.buffer if (name, text) == ("file", "-") else _item(name, text)


def _item(name: str, text: Any) -> Any:
    return _pairs(name, text, split=True) if name in _STRUCTURED and ("=" in text or text.startswith("{")) else text


def _pairs(name: str, text: str, *, split: bool) -> dict[str, Any]:
    option = f"--{name.replace('_', '-')}"
    if text.startswith("{"):
        try:
            return dict(msgspec.json.decode(text))
        except msgspec.DecodeError as error:
            raise refusal(f"{option} is not JSON: {error}", "mend it, or write KEY=VALUE") from None
    pairs = [pair.partition("=") for pair in (text.split(",") if split else [text])]
    if not all(key and sign for key, sign, _ in pairs):
        raise refusal(f"{option} takes KEY=VALUE", "put an equals sign after each key")
    return {key: (_content(name, value) if name == "files" else value) or None for key, _, value in pairs}


def _content(name: str, text: str) -> str | bytes:
    if not text.startswith("@"):
        return text
    path = Path(text[1:]).expanduser()
    binary = name in ("data", "user_data")
    if text == "@-":
        content = sys.stdin.buffer.read() if binary else sys.stdin.read()
    elif name == "data":
        content = read_bytes(path, text[1:])
    else:
        # A script with Windows line ends or a byte-order mark would not run on the server.
        try:
            content = read_text(path, text[1:])
        except InputError:
            if not binary:
                raise
            content = read_bytes(path, text[1:])
    return (
        content.rstrip("\r\n") if isinstance(content, str) and name in ("password", "secret", "public_key") else content
    )

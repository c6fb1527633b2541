"""The few names that filter plugins commonly import from Ansible, so that they load where it is not installed."""

from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any


class AnsibleError(Exception):
    def __init__(self, message: str = "", *_: Any, **__: Any) -> None:
        super().__init__(message)
        self.message = message


def _to_text(value: Any, encoding: str = "utf-8", *_: Any, **__: Any) -> str:
    return value.decode(encoding, "surrogateescape") if isinstance(value, bytes) else str(value)


def _to_bytes(value: Any, encoding: str = "utf-8", *_: Any, **__: Any) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(encoding, "surrogateescape")


_ERRORS = ("AnsibleFilterError", "AnsibleFilterTypeError", "AnsibleTemplateError", "AnsibleTypeError")
_CONVERTERS = {"to_text": _to_text, "to_native": _to_text, "to_bytes": _to_bytes}

STAND_INS: dict[str, dict[str, Any]] = {
    "ansible.errors": {"AnsibleError": AnsibleError} | {name: type(name, (AnsibleError,), {}) for name in _ERRORS},
    "ansible.module_utils._text": _CONVERTERS,
    "ansible.module_utils.common.text.converters": _CONVERTERS,
    "ansible.module_utils.common._collections_compat": {
        "Mapping": Mapping,
        "MutableMapping": MutableMapping,
        "Sequence": Sequence,
    },
    "ansible.module_utils.six": {
        "string_types": (str,),
        "integer_types": (int,),
        "text_type": str,
        "binary_type": bytes,
        "iteritems": lambda mapping: iter(mapping.items()),
    },
}

"""Writing YAML that every reader, of version 1.1 or 1.2, reads back as it was."""

import re
from typing import Any

import yaml

_SAFE = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z/_<]", re.IGNORECASE)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    style = "|" if "\n" in text else None if _SAFE.match(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(value: Any) -> str:
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text

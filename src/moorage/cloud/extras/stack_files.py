"""The local files that a heat template or environment names, gathered to be sent with it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moorage.base.errors import refusal
from moorage.base.text import read_text
from moorage.cloud.core.records import plain
from moorage.cloud.extras.stacks import read_template

_TEMPLATE_ENDINGS = (".yaml", ".yml", ".template", ".json")


class StackFiles:
    """`texts` has each file under its absolute URL, by which the documents that are returned name it.

    A name that `texts` had from the start is left as it is, and so is a URL that heat can fetch.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = dict(texts)

    def document(self, path: Path) -> Any:
        try:
            return self._resolved(plain(read_template(path)), path.parent, in_registry=False)
        except ValueError as error:
            raise refusal(f"{path} is not a template or an environment", f"give {error}") from None

    def add(self, name: str, folder: Path, *, is_document: bool) -> str:
        """The name by which heat will find the file."""
        if name in self.texts or name.startswith(("http://", "https://")):
            return name
        path = (folder / name.removeprefix("file://")).resolve()
        url = f"file://{path}"
        if url not in self.texts:
            # Noted first, so that templates which name each other are read once.
            self.texts[url] = ""
            self.texts[url] = json.dumps(self.document(path)) if is_document else read_text(path, str(path))
        return url

    def _resolved(self, node: Any, folder: Path, *, in_registry: bool, key: str = "") -> Any:
        if isinstance(node, dict):
            return {
                name: self._resolved(value, folder, in_registry=in_registry or name == "resource_registry", key=name)
                for name, value in node.items()
            }
        if isinstance(node, list):
            return [self._resolved(item, folder, in_registry=False) for item in node]
        if isinstance(node, str) and key == "get_file":
            return self.add(node, folder, is_document=False)
        if isinstance(node, str) and (in_registry or key == "type") and node.endswith(_TEMPLATE_ENDINGS):
            return self.add(node, folder, is_document=True)
        return node

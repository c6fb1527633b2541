"""The library's reference page, from its components' own settings. `make library` writes it."""

from pathlib import Path

from moorage.loader.modules.describing import as_markdown, describe_library

PAGE = Path(__file__).resolve().parents[2] / "docs/reference/library.md"
_HEAD = """\
# The library

These come with Moorage, and [`use`](../howto/modules.md#the-library) names them. `moorage module show NAME` prints the
same. This page is made from their settings by `make library`.
"""


def text():
    return _HEAD + "".join(f"\n## `{each.use}`\n\n{as_markdown(each)}\n" for each in describe_library())


if __name__ == "__main__":
    PAGE.write_text(text())

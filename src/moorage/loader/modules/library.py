"""The components and modules that come with Moorage. Each is a folder of `library/` with a `main.yaml`."""

from pathlib import Path

from moorage.base.errors import refusal, suggest

LIBRARY = "moorage:"
MAIN = "main.yaml"
_FOLDER = Path(__file__).parents[2] / "library"


def library_names() -> list[str]:
    return sorted(path.parent.name for path in _FOLDER.glob(f"*/{MAIN}"))


def library_folder(name: str) -> Path:
    if name not in (names := library_names()):
        raise refusal(f"the library has no '{name}'", suggest(name, names))
    return _FOLDER / name

"""The directory in which Moorage keeps what does not belong in git."""

from pathlib import Path

STATE = ".moorage"


def is_in_state_folder(name: str) -> bool:
    """For a path from the site's directory."""
    return name.partition("/")[0] == STATE


def state_folder(site: Path) -> Path:
    """Make it if it is missing."""
    folder = site / STATE
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    return folder

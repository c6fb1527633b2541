"""The directory in which Moorage keeps what does not belong in git."""

from pathlib import Path

STATE = ".moorage"


def is_in_state_folder(name: str) -> bool:
    """For a path from the site's directory."""
    return name.partition("/")[0] == STATE


def copied_folder(name: str) -> str:
    """The copy of a library's component or of a git repository that a file is in. Empty for the site's own."""
    return "/".join(name.split("/")[:3]) if is_in_state_folder(name) else ""


def state_folder(site: Path) -> Path:
    """Make it if it is missing."""
    folder = site / STATE
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    return folder

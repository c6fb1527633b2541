"""Writing the files that a command is asked for."""

import os
from pathlib import Path

from moorage.base.errors import MoorageError


def write_files(folder: Path, texts: dict[str, str], private: bool) -> None:
    from moorage.hosts.remote.files import replace_file

    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            replace_file(os.path.abspath(folder / name), text.encode(), 0o600 if private else 0o644)
    except OSError as error:
        raise MoorageError(f"cannot write {error.filename}: {error.strerror}; check the path") from None

"""A clock that a test can put forward, for a real `moorage` process whose work is only to wait."""

import sys
import time
from pathlib import Path


class Clock:
    """`program` stands for `python -m moorage`."""

    def __init__(self, folder):
        self._file, self._ahead = folder / "clock", 0
        self.skip(0)
        self.program = [sys.executable, "-P", __file__, str(self._file)]

    def skip(self, seconds):
        self._ahead += seconds
        draft = self._file.with_suffix(".new")
        draft.write_text(str(self._ahead))
        draft.replace(self._file)


if __name__ == "__main__":
    file = Path(sys.argv.pop(1))
    for name in ("monotonic", "time"):
        real = getattr(time, name)
        setattr(time, name, lambda real=real: real() + float(file.read_text()))
    from moorage.cli.main import main

    main()

from pathlib import Path


def is_running(pid):
    """A process that has ended and waits to be reaped has no command line."""
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False

"""The root folder and the repository: built together so that their versions agree, and kept between runs."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import apt, layout, repository, rootfs
from .layout import CACHE
from .system import say

ROOT = CACHE / "root"
REPOSITORY = CACHE / "repository"
STAMP = CACHE / "recipe"


def current() -> bool:
    return STAMP.exists() and STAMP.read_text() == _recipe()


def ensure() -> None:
    """Only for a lab that is down: hosts run on these folders."""
    if current():
        return
    say("building the hosts' root folder and apt repository (about a minute, once)")
    source = apt.source()
    if CACHE.exists():
        STAMP.unlink(missing_ok=True)
        shutil.rmtree(CACHE)
    CACHE.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        download = pool.submit(repository.build, REPOSITORY, source)
        rootfs.build(ROOT, source)
        download.result()
    STAMP.write_text(_recipe())


def _recipe() -> str:
    """Changes whenever the code that fills the cache does."""
    code = b"".join(Path(str(module.__file__)).read_bytes() for module in (apt, layout, repository, rootfs))
    return hashlib.sha256(code).hexdigest()

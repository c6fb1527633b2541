"""What travels with the package, and what must be installed beside it."""

import sys
from pathlib import Path


def bundled(name: str) -> Path:
    """`examples` or `integrations`. A wheel has them inside the package, and a checkout at its top."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def installing(extra: str) -> str:
    """The cure for a missing extra. It names the packages, since Moorage itself may have come from anywhere."""
    import shlex
    from importlib.metadata import requires
    from importlib.util import find_spec

    listed = (line.partition(";") for line in requires("moorage") or ())
    packages = [name.strip() for name, _, marker in listed if f"'{extra}'" in marker.replace('"', "'")]
    # An environment that uv made has no pip.
    with_pip, with_uv = [sys.executable, "-m", "pip", "install"], ["uv", "pip", "install", "--python", sys.executable]
    return f"install it with: {shlex.join([*(with_pip if find_spec('pip') else with_uv), *packages])}"

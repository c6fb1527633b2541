"""Where the lab keeps things, and the addresses that it answers on."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
CLOUDS_FILE = HERE.parents[1] / ".lab" / "clouds.yaml"
CACHE = Path("/var/cache/moorage-cloud-lab")
STATE = Path("/var/lib/moorage-cloud-lab")
ETC = STATE / "etc"

NAMESPACE = "moorage-cloud"
LINK = "moorage-cloud0"
OUTSIDE = "10.214.0.1"
ADDRESS = "10.214.0.2"
EXTERNAL = "10.215.0.0/24"
KEYSTONE = f"http://{ADDRESS}:5000/v3"
PASSWORD = "lab-password"


class LabError(Exception):
    """Something that the person who runs the lab must put right."""

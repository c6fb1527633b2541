"""For each kind of file, what Moorage makes of one, without the places that it came from."""

from pathlib import Path

import msgspec

from moorage.base.errors import Faults, Position
from moorage.base.text import read_text
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.offline import read_specs
from moorage.cloud.settings import config
from moorage.site import Site
from moorage.tasks.jobs import Jobs
from moorage.tasks.renderings import Renderings
from moorage.views.stored import Views

SAMPLES = Path(__file__).parent / "samples"


def _placeless(value):
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: _placeless(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return None if isinstance(value, Position) else list(map(_placeless, value))
    return value


def site(path):
    with Site(path.parent) as opened:
        opened.commit()
        views = Views.of(opened._workspace.committed())
        jobs = Jobs(views, {}, Renderings(Path("/")))
        tasks = [(each.task.once, item.args) for each in jobs.on("app", "web1") for item in each.items]
        return views.site_name, _placeless(views.hosts.whole()), opened.render(), tasks, jobs.serial("app")


def spec(path):
    found = read_specs(read_text(path, path.name), path.name, faults := Faults())
    faults.raise_if_any()
    return _placeless(found)


def inventory(path):
    return read_inventory(read_text(path, path.name), path.name)


def clouds(path):
    found = config.load("mine", None, {}, {"OS_CLIENT_CONFIG_FILE": str(path), "HOME": str(path.parent)})
    numbers = found.number("api_timeout"), found.text("identity_api_version"), found.flag("verify")
    return found.region, found.networks, numbers, {key: found.text("auth", key) for key in found.under("auth")}


READERS = {"site.yaml": site, "spec.yaml": spec, "inventory.json": inventory, "clouds.yaml": clouds}

"""Prints the size and digest of a committed site's service files, and writes what the peers render them from."""

import hashlib
import json
import sys
from pathlib import Path

from moorage.base.values import revealed
from moorage.site import Site
from moorage.tasks.jobs import Jobs
from moorage.tasks.renderings import Renderings
from moorage.views.stored import Views

folder = Path(sys.argv[1])
with Site(folder) as site:
    views = Views.of(site._workspace.store.revision())
    jobs = Jobs(views, {}, Renderings(folder))
    values, files = [], []
    for host in sorted(views.hosts):
        shown = views.shown(host)
        plain = {
            name: {key: revealed(it) for key, it in view.items() if key != "printed"} for name, view in shown.items()
        }
        values.append([{"name": host, "address": views.hosts[host].address}, plain])
        files += (jobs.on(name, host)[1].items[0].args["content"] for name in shown)
(folder / "values.json").write_text(json.dumps(values))
data = "".join(files).encode()
print(len(data), hashlib.sha256(data).hexdigest())

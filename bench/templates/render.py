"""Renders every template for every host with one of the two tools, and prints the size and digest of all the bytes."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.templates.workload import TEMPLATES


def by_ansible(folder: Path) -> Iterator[str]:
    """Through the calls that the `template` module makes, without the process that a playbook forks for each."""
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader
    from ansible.template import Templar, trust_as_template
    from ansible.vars.hostvars import HostVars
    from ansible.vars.manager import VariableManager

    init_plugin_loader()
    loader = DataLoader()
    inventory = InventoryManager(loader, [str(folder / "inventory.json")])
    manager = VariableManager(loader, inventory)
    HostVars(inventory, manager, loader)
    texts = [trust_as_template((folder / name).read_text()) for name in TEMPLATES]
    for host in sorted(inventory.get_hosts(), key=str):
        templar = Templar(loader, manager.get_vars(host=host) | {"ansible_managed": "Ansible managed"})
        for text in texts:
            yield templar.template(text, escape_backslashes=False, overrides={"trim_blocks": True})


def by_moorage(folder: Path) -> Iterator[str]:
    """What `apply` would send to the hosts, from the newest revision."""
    from moorage.site import Site
    from moorage.tasks.jobs import Jobs
    from moorage.tasks.renderings import Renderings
    from moorage.views.stored import Views

    with Site(folder) as site:
        site.commit()
        jobs = Jobs(Views.of(site._workspace.store.revision()), {}, Renderings(folder))
        for host in sorted(jobs.members["app"]):
            yield from (task.items[0].args["content"] for task in jobs.on("app", host))


if __name__ == "__main__":
    data = "".join({"ansible": by_ansible, "moorage": by_moorage}[sys.argv[1]](Path(sys.argv[2]))).encode()
    print(len(data), hashlib.sha256(data).hexdigest())

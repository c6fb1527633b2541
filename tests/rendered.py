"""What a site would put on hosts that it never reaches."""

from pathlib import Path

from moorage.engine.commit import Edit
from moorage.site.changing import Changer
from moorage.tasks.jobs import Jobs
from moorage.tasks.renderings import Renderings
from moorage.views.records import FACTS
from moorage.views.stored import Views


def network_facts(**interfaces):
    """A host's facts, as far as they are about these interfaces and their addresses."""
    every = {"lo": ["127.0.0.1/8", "::1/128"], **interfaces}
    return {"interfaces": {name: {"addresses": addresses} for name, addresses in every.items()}}


class Rendered:
    """The site's files, committed, as they are once the hosts have told these facts."""

    def __init__(self, box, facts=None):
        with box.open() as site:
            site.commit()
            edit = Edit(outputs={FACTS: facts} if facts else {})
            outcome = Changer(site._workspace).prepare(site._workspace.committed(), edit)
            self.views = Views.of(outcome.revision)
            jobs = Jobs(self.views, {}, renderings := Renderings(Path("/")))
            self.files = {
                (host, item.args["path"]): item.args["content"]
                for component, hosts in jobs.members.items()
                for host in hosts
                for task in jobs.on(component, host)
                for item in task.items
                if "content" in item.args
            }
        self.masked = renderings.confided
        """By host, the texts that a failed step's output would not show."""

    def lines(self, host, path):
        return [line.strip() for line in self.files[host, path].splitlines()]

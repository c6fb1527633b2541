"""The simulated cluster, with a fake of the tasks on its hosts. A task is done once it has been sent."""

import json

from moorage.orchestrator import SiteOrchestrator
from tests.ceph.operations import EVERYWHERE
from tests.ceph.simulation import Simulation
from tests.ceph.support import ADDRESSES
from tests.support import Sandbox


class WithTasks(Simulation):
    def __init__(self, patch, folder):
        super().__init__(patch)
        self.pace, self.marks = 1, {name: {} for name in ADDRESSES}
        self.box = Sandbox(folder / "site")
        self.box.write(json.dumps({"hosts": {name: {"address": at} for name, at in ADDRESSES.items()}}), "hosts.yaml")
        self.box.write(json.dumps(EVERYWHERE), "osds.yaml")

    def apply(self, **options):
        return self.box.apply(parallel=1, timeout=60, **options)

    def orch(self, operation, *arguments, **keywords):
        """The result of one of the orchestrator's calls, once it is effective."""
        with self.box.open() as site:
            orchestrator = SiteOrchestrator(site, parallel=1)
            completion = getattr(orchestrator, operation)(*arguments, **keywords)
            for _ in range(10):
                if orchestrator.wait([completion]):
                    break
                self.tick(1)
            else:
                raise AssertionError(f"{operation} did not end: {completion.message}")
        if completion.exception:
            raise completion.exception
        return completion.result

    def running(self, component):
        """The hosts on which a component's service runs."""
        marks = ((host, mark) for host, each in self.marks.items() for mark in each.values())
        return [host for host, mark in marks if (mark["component"], mark["driver"]) == (component, "service")]

    def sent(self, host, component, task):
        """The arguments with which a task was last done."""
        [args] = [it["args"] for it in self.marks[host].values() if (it["component"], it["task"]) == (component, task)]
        return args

    def jobs_marks(self, name, wanted):
        fates = {"service": ["stop"], "file": ["remove"], "dropin": ["remove"]}
        return {key: mark | {"fate": fates.get(mark["driver"])} for key, mark in self.marks[name].items()}

    def jobs_look(self, name, jobs):
        return {job["task"]: {"findings": [self._finding(name, job, it) for it in job["items"]]} for job in jobs}

    def _finding(self, name, job, item):
        if self.marks[name].get(item["key"], {}).get("digest") == item["digest"]:
            return None
        return ["start" if job["driver"] == "service" else "create"]

    def jobs_act(self, name, job):
        due = [item for item in job["items"] if self._finding(name, job, item)]
        for item in due:
            self.marks[name][item["key"]] = {key: job[key] for key in ("component", "task", "driver")} | item
        return bool(due)

    def jobs_remove(self, name, job):
        for item in job["items"]:
            del self.marks[name][item["key"]]
        return True

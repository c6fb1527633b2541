"""The fault for a `require` task that a host does not meet."""

from moorage.base.errors import Fault
from moorage.engine.protocol import Step
from moorage.tasks.model import Task
from moorage.tasks.remote.declaration import Args
from moorage.views.places import site_place, value_place
from moorage.views.stored import Views


def unmet(views: Views, step: Step, task: Task, args: Args, cause: str) -> Fault:
    at = value_place(views, step.component, str(args.get("about")), step.host) or task.at
    at = site_place(at, step.component, views.templates.whole())
    return Fault(at, f"{step.component} on {step.host}: {cause}", str(args.get("cure", "")))

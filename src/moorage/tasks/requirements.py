"""The step for a `require` task that a host does not meet."""

from msgspec.structs import replace

from moorage.base.errors import Fault
from moorage.engine.protocol import Step
from moorage.tasks.model import Task
from moorage.tasks.rendering import Item
from moorage.views.places import site_place, value_place
from moorage.views.stored import Views


def unmet(views: Views, step: Step, task: Task, item: Item, cause: str) -> Step:
    at = value_place(views, step.component, str(item.shown.get("about")), step.host) or task.at
    at = site_place(at, step.component, views.templates.whole())
    cure = str(item.shown.get("cure", ""))
    fault = Fault(at, f"{step.component} on {step.host}: {cause}", cure)
    return replace(step.blocked_by(str(Fault(at, cause, cure))), summary=item.label, fault=fault, quotes_its_host=True)

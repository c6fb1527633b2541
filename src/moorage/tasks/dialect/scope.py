"""Ansible's variables and templates within one host's tasks."""

from typing import Any

from moorage.tasks.dialect import names
from moorage.tasks.dialect.inventory import Inventory, Variables
from moorage.tasks.dialect.mappings import NOTHING
from moorage.tasks.dialect.rendering import Template, for_a_link, of_record
from moorage.tasks.model import Task
from moorage.views.language.scope import Missing, Scope
from moorage.views.model import is_public
from moorage.views.records import facts_of, host_record
from moorage.views.stored import ABSENT, Views


class Dialect:
    """One component's templates. It is kept from one revision to the next while no host's variables differ."""

    def __init__(self, views: Views, component: str) -> None:
        self.inventory = Inventory(views, component)
        self._templates: dict[str, Template] = {}

    def read(self, scope: Scope, host: str, name: str) -> Any:
        """A variable, for a link in one of a task's other keys."""
        value = for_a_link(self.inventory.variables(host, {}).fetch(name), scope.open)
        if value is NOTHING:
            raise Missing(f"{name} is undefined", self.inventory.cure_for((name,)))
        return value

    def render(self, scope: Scope, host: str, task: Task, item: Any) -> str:
        assert task.source
        if task.name not in self._templates or self._templates[task.name].task is not task:
            self._templates[task.name] = Template(task, self.inventory)
        extra = {"template_path": task.source.name} if task.source.name else self._of_links(host)
        if item is not ABSENT:
            extra["item"] = item
        return self._templates[task.name].evaluate(scope, self.inventory.variables(host, extra))

    def _of_links(self, host: str) -> dict[str, Any]:
        """A `content` stands among links, and so it has their names too, where no setting has taken them."""
        views, component = self.inventory.views, self.inventory.component
        view = views.view(component, host) or {}
        own = Variables(
            lambda name: view.get(name, ABSENT) if is_public(name) else ABSENT, lambda: filter(is_public, view)
        )
        record = host_record(host, views.hosts[host], lambda: facts_of(views.revision, host))
        added = {component: own, "host": of_record(record)}
        return {name: value for name, value in added.items() if name not in view} | {names.SELF: own}

"""Heat's stacks."""

from pathlib import Path
from typing import Any

from moorage.cloud.core.records import Raw, masked
from moorage.cloud.extras.stack_files import StackFiles
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import ref
from moorage.cloud.shade.results import Munch


class Stacks(Derived):
    def get_template_contents(
        self, template_file: Any = None, template_url: None = None, template_object: None = None, files: Any = None
    ) -> tuple[dict[str, str], Any]:
        """The files that the template needs, and the template."""
        if template_url or template_object or not template_file:
            raise TypeError("a stack's template must be a local file; give template_file")
        gathered = StackFiles(files or {})
        template = gathered.document(Path(template_file))
        return gathered.texts, template

    def _request_for(self, sources: tuple[Any, ...], environment_files: Any, rollback: bool, timeout: float) -> Raw:
        files, template = self.get_template_contents(*sources)
        gathered = StackFiles(files)
        environments = [gathered.add(str(name), Path(), is_document=True) for name in environment_files or ()]
        limits = {"disable_rollback": not rollback, "timeout_mins": max(int(timeout) // 60, 1)}
        return {"template": template, "files": gathered.texts, "environment_files": environments, **limits}

    def create_stack(
        self, name: str, tags: Any = None, template_file: Any = None, template_url: None = None,
        template_object: None = None, files: Any = None, rollback: bool = True, wait: bool = False,
        timeout: float = 3600, environment_files: Any = None, **parameters: Any,
    ) -> Munch:  # fmt: skip
        sources = template_file, template_url, template_object, files
        request = self._request_for(sources, environment_files, rollback, timeout)
        fields = {"template": request.pop("template"), "tags": tags.split(",") if isinstance(tags, str) else tags}
        return self._create(
            self.cloud.stacks, request, name=name, parameters=parameters, wait=wait, timeout=timeout, **fields
        )

    def update_stack(
        self, name_or_id: Any, template_file: Any = None, template_url: None = None, template_object: None = None,
        files: Any = None, rollback: bool = True, wait: bool = False, timeout: float = 3600,
        environment_files: Any = None, **parameters: Any,
    ) -> Munch:  # fmt: skip
        """As in shade, a parameter that is not given goes back to its default."""
        stacks = self.cloud.stacks
        sources = template_file, template_url, template_object, files
        request = self._request_for(sources, environment_files, rollback, timeout)
        with self.cloud._transport.bounded(timeout):
            stack = stacks.get(ref(name_or_id))
            body = request | {"parameters": masked(parameters)}
            stacks._send("PUT", stacks._item(stack), json=body, repeatable=False)
            return self._shown(stacks, stacks.wait(stack) if wait else stacks.get(stack))

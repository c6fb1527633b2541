"""Runs a cloud module in Ansible's own worker, where that is the same as running it as a program.

Packing a module and starting Python for it costs several times the CPU of its work.
"""

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.parameters import remove_values
from ansible.plugins.action.normal import ActionModule as Normal
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils import cloud
from ..module_utils.cloud_options import Options


class ActionModule(Normal):
    def _execute_module(self, *, task_vars: cloud.Data, **how: Any) -> cloud.Data:
        environment: cloud.Data = {}
        self._compute_environment_string(environment)
        if self._is_here(task_vars, environment):
            with _as_a_program(self._loader.get_basedir(), environment):
                if (outcome := self._run_here()) is not None:
                    return wrap_var(outcome)
        return super()._execute_module(task_vars=task_vars, **how)

    def _is_here(self, task_vars: cloud.Data, environment: cloud.Data) -> bool:
        task = self._task
        # On macOS a forked process may not look up proxies.
        if cloud.moorage is None or sys.platform != "linux" or self._connection.transport != "local":
            return False
        if task.async_val or self._connection.become or any(name.startswith(("PYTHON", "LD_")) for name in environment):
            return False
        variables = task_vars["ansible_delegated_vars"][task.delegate_to] if task.delegate_to else task_vars
        python = self._templar.template(constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables))
        return python == sys.executable or str(python).startswith("auto")

    def _run_here(self) -> cloud.Data | None:
        """None leaves unusual or invalid arguments to Ansible, so that they are told of in one way."""
        loader = self._shared_loader_obj.module_loader
        name = loader.find_plugin_with_context(self._task.action, collection_list=self._task.collections).resolved_fqcn
        module = importlib.import_module(f"..modules.{name.rpartition('.')[2]}", __package__)
        task = cloud.task_of(module)
        options = Options(module.DOCUMENTATION, task)
        try:
            arguments = json.loads(json.dumps(self._task.args))
        except TypeError:
            return None
        checked = ArgumentSpecValidator(options.spec, **options.rules).validate(arguments)
        if checked.error_messages:
            return None
        values = checked.validated_parameters
        outcome = task.perform(*options.given(values), self._task.check_mode, self._task.diff)
        return remove_values(outcome, options.secrets(values))


@contextlib.contextmanager
def _as_a_program(folder: str, environment: cloud.Data) -> Iterator[None]:
    """A local module starts in the playbook's folder, with the task's environment."""
    before = dict(os.environ)
    os.environ.update({name: str(value) for name, value in environment.items()})
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)

"""Ansible imports this as it reads a playbook, before it forks for each task. So the library is imported only once."""

import contextlib

# Whatever stops this is told by the task that needs it.
with contextlib.suppress(Exception):
    from moorage.cloud import Cloud  # noqa: F401

    from ..module_utils import cloud  # noqa: F401

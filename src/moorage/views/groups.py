"""Ansible's `groups`: the hosts of each label, in the one order that templates and links both see."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from moorage.store.intent import FILES, Intent
from moorage.views.labels import Label, Labels

ALL, UNGROUPED = "all", "ungrouped"


def as_declared(intent: Intent, kind: str, names: Iterable[str]) -> list[str]:
    """Hosts or labels in the order of the files. Any others follow."""
    filed = intent.declared(FILES, kind)

    def place(name: str) -> tuple[Any, ...]:
        at = intent.place(FILES, kind, name)
        return name not in filed, at.file, at.line, re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)

    return sorted(names, key=place)


def groups_of(hosts: Mapping[str, tuple[str, ...]], declared: Mapping[str, Label]) -> dict[str, list[str]]:
    """`hosts` has each host's own labels. Both mappings are in the order of the files.

    As in Ansible, a label's own hosts come first, and then those of the labels that imply it, level by level.
    """
    labels = Labels(declared)
    had = {host: _had(labels.completed(own)) for host, own in hosts.items()}
    names = dict.fromkeys((ALL, UNGROUPED, *declared, *(label for each in had.values() for label in each)))
    names |= dict.fromkeys(sorted(labels.known(())))
    keys = {name: declared.get(name, Label()) for name in names}
    own = {name: [host for host in keys[name].host_order if name in had.get(host, ())] for name in names}
    for host, written in hosts.items():
        for name in (UNGROUPED, *written):
            if name in had[host]:
                own[name].append(host)
    if not keys[ALL].label_order:
        own[ALL] += hosts
    children = {name: [it for it in keys[name].label_order if it in names] for name in names}
    for name in list(names)[1:]:
        for parent in keys[name].implies or (ALL,):
            children[parent].append(name)
    return {name: list(dict.fromkeys(host for it in _levels(name, children) for host in own[it])) for name in names}


def _had(labels: tuple[str, ...]) -> tuple[str, ...]:
    return ALL, *([label for label in labels if label not in (ALL, UNGROUPED)] or [UNGROUPED])


def _levels(top: str, children: Mapping[str, list[str]]) -> Iterable[str]:
    """A label and all those below it, the nearest first."""
    waiting = [top]
    found: dict[str, None] = {}
    for name in waiting:
        if name not in found:
            found[name] = None
            waiting += children[name]
    return found

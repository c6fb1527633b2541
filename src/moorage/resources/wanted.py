"""A component's resources with their links computed, and the order in which they need each other."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from moorage.base.errors import Fault, InputError
from moorage.base.values import Pending, Secret, revealed
from moorage.cloud.declared.shapes import Shape, shape_of
from moorage.cloud.settings.services import official
from moorage.resources.model import LOGIN_SETTING, Component, Resource, address_of, collection_of, components_of
from moorage.views.model import SITE
from moorage.views.stored import Views


class WantedResource:
    def __init__(self, declared: Resource, view: Mapping[str, Any]) -> None:
        self.declared = declared
        self.shape: Shape = shape_of(declared.collection)
        values = declared.fields | {field: view[name] for field, name in declared.settings.items()}
        self.awaited = next((it.producer for it in values.values() if type(it) is Pending), "")
        """What a field's link waits for."""
        self.secret = tuple(field for field, it in values.items() if type(it) is Secret)
        self.fields = {field: revealed(it) for field, it in values.items() if type(it) is not Pending}
        for field in self.shape.files:
            if isinstance(path := self.fields.get(field), str):
                self.fields[field] = os.path.join(os.path.dirname(declared.place(field).file), os.path.expanduser(path))

    def faults(self) -> Iterator[Fault]:
        """What is wrong with the values that links have given."""
        for field in self.declared.settings.keys() & self.fields.keys():
            at = self.declared.place(field)
            about = f"the link in '{field}' of {self.shape.noun} '{self.declared.key}'"
            if self.fields[field] is None:
                yield Fault(at, f"{about} gives no value", 'correct it, or have it give "" for none')
            elif field in self.secret and (field in self.shape.key or field in self.shape.refers):
                yield Fault(at, f"{about} gives a secret, and a resource is known by that field", "use a plain setting")
            else:
                try:
                    self.shape.check(field, self.fields[field])
                except InputError as error:
                    cure = "correct the link" if field in self.secret else error.faults[0].cure
                    yield Fault(at, error.faults[0].message, cure)


class Wanted:
    def __init__(self, component: Component, view: Mapping[str, Any]) -> None:
        self.component = component
        self.login = view[LOGIN_SETTING]
        """Its cloud and its region, which may be secret or pending."""
        self.resources = {address: WantedResource(it, view) for address, it in component.resources.items()}
        self.targets: dict[str, dict[str, dict[str, str]]] = {address: {} for address in self.resources}
        """For each resource, by collection and name, the addresses of those here that its fields name."""
        self.needs: dict[str, list[str]] = {address: list(it.linked) for address, it in component.resources.items()}
        """For each resource, those that must be as declared before it is made."""
        self.later: dict[str, list[str]] = {address: [] for address in self.resources}
        """For each resource, those that it names in fields that can be set after its create. They need only exist.

        They are among its `needs` too, unless they need it.
        """
        self._named: dict[str, tuple[str, ...]] = {}
        self._find_needs()

    def _find_needs(self) -> None:
        for address, resource in self.resources.items():
            for field, collection, name in resource.shape.references(resource.fields):
                if (target := self.address_named(collection, name)) is None:
                    continue
                self.targets[address].setdefault(collection, {})[name] = target
                if field not in resource.shape.later:
                    self.needs[address].append(target)
                elif target != address:
                    self.later[address].append(target)
        for address, targets in self.later.items():
            self.needs[address] += [it for it in targets if not self._reaches(it, address)]
        self._named = {address: tuple(needs) for address, needs in self.needs.items()}
        for address, resource in self.resources.items():
            for target in self._named[address]:
                serving = self.serving(target, unless=resource.declared.collection)
                self.needs[address] += [it for it in serving if not self._reaches(it, address)]
            self.needs[address] += [it for it in self.endpoints_for(address) if not self._reaches(it, address)]
        self.needs = {address: list(dict.fromkeys(needs)) for address, needs in self.needs.items()}

    def endpoints_for(self, address: str) -> list[str]:
        """The endpoints here that put a resource's service into the catalog. Keystone is reached without one."""
        service = self.resources[address].shape.api.service
        return [] if service == "identity" else self._endpoints.get(service, [])

    @cached_property
    def _endpoints(self) -> dict[str, list[str]]:
        """By the type of their service."""
        found: dict[str, list[str]] = {}
        for address in (it for it in self.resources if collection_of(it) == "endpoints"):
            for service in self.targets[address].get("services", {}).values():
                found.setdefault(official(str(self.resources[service].fields.get("type"))), []).append(address)
        return found

    def address_named(self, collection: str, name: str) -> str | None:
        """The resource here that has this key, or else this name. A final dot makes no difference, as in DNS."""
        if (address := address_of(collection, name)) in self.resources:
            return address
        return self._by_name.get((collection, name.removesuffix(".")))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], str]:
        named = ((address, it) for address, it in reversed(self.resources.items()) if "name" in it.fields)
        return {(it.declared.collection, str(it.fields["name"]).removesuffix(".")): address for address, it in named}

    def serving(self, address: str, unless: str = "") -> list[str]:
        """What makes a resource usable: a network's subnets, and their routers."""
        collection = self.resources[address].shape.api.served_by
        if not collection or collection == unless:
            return []
        direct = self._naming.get((address, collection), [])
        return [*direct, *(further for it in direct for further in self.serving(it, unless))]

    @cached_property
    def _naming(self) -> dict[tuple[str, str], list[str]]:
        """By an address and a collection, the resources of that collection that name it."""
        found: dict[tuple[str, str], list[str]] = {}
        for address, targets in self._named.items():
            for target in targets:
                found.setdefault((target, self.resources[address].declared.collection), []).append(address)
        return found

    def _reaches(self, start: str, goal: str) -> bool:
        seen = {start}
        waiting = [start]
        while waiting and goal not in seen:
            further = set(self.needs[waiting.pop()]) - seen
            seen |= further
            waiting += further
        return goal in seen

    @cached_property
    def order(self) -> list[str]:
        """The addresses, each after those that it needs. It is empty if they form a circle."""
        try:
            return list(TopologicalSorter(self.needs).static_order())
        except CycleError:
            return []

    @cached_property
    def faults(self) -> list[Fault]:
        found = [fault for it in self.resources.values() for fault in it.faults()]
        try:
            TopologicalSorter(self.needs).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            message = f"the resources of {self.component.name} need each other in a circle: {' -> '.join(circle)}"
            found.append(Fault(self.resources[circle[0]].declared.at, message, "break it"))
        return [*found, *self._listed_twice()]

    def _listed_twice(self) -> Iterator[Fault]:
        """A group's `rules` are all of its rules, so each run would remove one that is declared apart."""
        for address, resource in self.resources.items():
            for ref, field in resource.shape.api.listed_in.items():
                target = self.targets[address].get(resource.shape.refers[ref], {}).get(str(resource.fields.get(ref)))
                if target and field in self.resources[target].declared.fields:
                    message = f"{target} lists all its {field} itself, and so would remove {address}"
                    yield Fault(resource.declared.at, message, "move it there")


def wanted_in(views: Views) -> dict[str, Wanted]:
    """By component. It is worked out once for each revision."""
    known: dict[str, Any] = vars(views.revision)
    if "resources" not in known:
        components = components_of(views.revision.intent).items()
        # One whose name another component has taken is being refused.
        viewed = ((it, views.view(name, SITE) or {}) for name, it in components)
        known["resources"] = {it.name: Wanted(it, view) for it, view in viewed if LOGIN_SETTING in view}
    wanted: dict[str, Wanted] = known["resources"]
    return wanted

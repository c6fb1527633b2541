"""What can be found wrong with `resources:` before any cloud is asked."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from moorage.base.errors import Fault, Position, suggest
from moorage.base.values import revealed
from moorage.engine.registry import kinds_among
from moorage.resources import links
from moorage.resources.model import Component, address_of
from moorage.views.language.links import compile_link
from moorage.views.language.scope import LinkError
from moorage.views.linked_values import value_links
from moorage.views.stored import Views

if TYPE_CHECKING:
    from moorage.resources.wanted import Wanted


def of_links(views: Views, components: Mapping[str, Component]) -> Iterator[Fault]:
    """Links to records and fields that there will never be. While those are pending, no link would fail on them."""
    for owner, at, link in _links(views):
        for path in links.paths(link):
            component = components.get(owner if path.component == "self" else path.component)
            if not component or not path.key or path.collection not in component.shown or _is_variable(link, path):
                continue
            whole = f"{component.name}.{path.collection}"
            fields = component.shown[path.collection]
            if address_of(path.collection, path.key) not in component.resources:
                keys = component.keys_in(path.collection)
                cut = next((key for key in keys if key.startswith(f"{path.key}-")), "")
                cure = f"in a link, - is a minus, so write {whole}['{cut}']" if cut else suggest(path.key, keys)
                yield Fault(at, f"{whole} has no '{path.key}'", cure)
            elif path.field and path.field not in fields:
                yield Fault(at, f"{whole}.{path.key} has no field '{path.field}'", suggest(path.field, fields))
    for component in components.values():
        for resource in component.resources.values():
            # Their own links no longer show the records' keys.
            for field, path in ((it, path) for it in resource.settings for path in links.paths(resource.fields[it])):
                fields = component.shown.get(path.collection, ()) if path.component in ("self", component.name) else ()
                if fields and path.field and path.field not in fields:
                    message = f"{component.name}.{path.collection}.{path.key} has no field '{path.field}'"
                    yield Fault(resource.place(field), message, suggest(path.field, fields))


def _links(views: Views) -> Iterator[tuple[str, Position, Any]]:
    intent = views.revision.intent
    for owner, template in views.templates.items():
        for name, setting in template.settings.items():
            yield owner, setting.at, setting.declared_link
            if not setting.computed and not setting.output:
                key = f"{owner}.{name}"
                yield from ((owner, each.place(intent, key), each.link) for each in value_links(intent, key))


def _is_variable(link: Any, path: links.Path) -> bool:
    try:
        return any(it.local and it.name == path.component for it in compile_link(link).references)
    except LinkError:
        return True


def of_order(views: Views, components: Mapping[str, Component]) -> Iterator[Fault]:
    known = [name for name, template in views.templates.items() if not template.internal]
    for component in components.values():
        for other, at in component.after.items():
            if other not in known:
                message = f"{component.name} comes after '{other}', and there is no such component"
                yield Fault(at, message, suggest(other, known))
        for module in _unawaited_modules(views, component):
            message = f"{component.name} logs in to the cloud of the module {module}, and does not wait for it"
            yield Fault(component.login_at, message, f"add after: [{module}]")
    kinds = kinds_among(views.revision.intent.kinds())
    circle = _circle({name: list(others) for kind in kinds for name, others in kind.prerequisites(views).items()})
    if ours := next((components[name] for name in circle if name in components), None):
        yield Fault(min(ours.after.values()), f"'after' forms a cycle: {' -> '.join(circle)}", "break it")


def _unawaited_modules(views: Views, component: Component) -> Iterator[str]:
    """The modules with hosts that its login links to, if it is no part of them and comes after nothing."""
    for name in () if component.after else sorted({path.component for path in links.paths(component.login)}):
        parts = views.templates[name].parts if name in views.templates else ()
        if component.name not in parts and any(it in views.templates and views.templates[it].placement for it in parts):
            yield name


def across(everything: Mapping[str, "Wanted"]) -> Iterator[Fault]:
    """Resources that are declared twice, and circles that run through several components."""
    needs: dict[str, list[str]] = {}
    places: dict[str, Position] = {}
    first: dict[str, str] = {}
    for name, wanted in everything.items():
        for address, resource in wanted.resources.items():
            whole = f"{name}.{address}"
            places[whole] = resource.declared.at
            needs[whole] = [f"{name}.{it}" for it in wanted.needs[address]]
            for path in links.paths([resource.declared.fields[field] for field in resource.declared.settings]):
                if path.component != name and (other := everything.get(path.component)):
                    keys = other.component.keys_in(path.collection)
                    needs[whole] += [f"{path.component}.{address_of(path.collection, key)}" for key in keys]
            if (other_whole := first.setdefault(_identity(wanted, address) or whole, whole)) != whole:
                message = f"{whole} is the same {resource.shape.noun} as {other_whole}, at {places[other_whole]}"
                yield Fault(resource.declared.at, message, "remove one, or give it another name")
    circle = _circle(needs)
    if len({name.partition(".")[0] for name in circle}) > 1:
        cure = "declare them in one component: from another, a link waits for the whole collection"
        yield Fault(places[circle[0]], f"resources need each other in a circle: {' -> '.join(circle)}", cure)


def _identity(wanted: "Wanted", address: str) -> str:
    resource = wanted.resources[address]
    if resource.awaited or resource.secret or not isinstance(login := revealed(wanted.login), dict):
        return ""
    # What has no name is known by all that it says.
    known_by = resource.shape.key if resource.shape.has_name else resource.shape.fields - {"description"}
    key = [(field, resource.fields[field]) for field in sorted(known_by & resource.fields.keys())]
    return repr((login, resource.declared.collection, key))


def _circle(graph: Mapping[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1][::-1])
    return []

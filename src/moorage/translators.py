"""Translators: small classes that turn views into exactly what one task consumes."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

__all__ = ["Hiera", "Ini", "Inputs", "Translator", "Variables"]


class Inputs(Mapping[str, Mapping[str, Any]]):
    """The views that a translator accepts, by component. What it reads decides when it runs again."""

    component: str
    """The component that it translates for."""

    @property
    def own(self) -> Mapping[str, Any]:
        """That component's view."""
        return self[self.component]

    @property
    def host(self) -> Mapping[str, Any]:
        """What a link sees as `host`."""
        raise NotImplementedError

    def members(self, component: str) -> list[Mapping[str, Any]]:
        """A component's views on all its hosts, in host-name order."""
        raise NotImplementedError


class Translator:
    """`translate` must depend on its inputs alone: it runs again only when they, or its code, change."""

    version: ClassVar[str] = "1"
    accepts: ClassVar[Mapping[str, str | Collection[str]]] = {}
    """The versions that it understands of each component that it reads. `self` is its own; `*` is any version."""

    def translate(self, inputs: Inputs) -> Any:
        """JSON data."""
        raise NotImplementedError(f"{type(self).__name__} must define translate()")


class Variables(Translator):
    """Ansible variables, or a container's environment: each setting under its name, after `prefix`."""

    prefix: ClassVar[str] = ""

    def settings(self, inputs: Inputs) -> Mapping[str, Any]:
        """What to pass on. By default it is the whole view."""
        return inputs.own

    def translate(self, inputs: Inputs) -> dict[str, Any]:
        variables = {}
        for name, value in self.settings(inputs).items():
            if (variable := self.prefix + name.replace("-", "_")) in variables:
                raise ValueError(f"two settings would both become the variable {variable}")
            variables[variable] = value
        return variables


class Hiera(Variables):
    """Hiera data: each setting as a parameter of `puppet_class`, which is by default named as the component."""

    puppet_class: ClassVar[str] = ""

    def translate(self, inputs: Inputs) -> dict[str, Any]:
        owner = self.puppet_class or inputs.component.replace("-", "_")
        return {f"{owner}::{name}": value for name, value in super().translate(inputs).items()}


class Ini(Translator):
    """The text of an INI file."""

    def sections(self, inputs: Inputs) -> Mapping[str, Mapping[str, Any]]:
        """By default the whole view is one section, named as the component. An empty value is left out."""
        return {inputs.component: inputs.own}

    def translate(self, inputs: Inputs) -> str:
        blocks = []
        for section, options in self.sections(inputs).items():
            lines = [f"[{section}]", *(f"{k} = {_ini(v)}" for k, v in options.items() if v is not None)]
            if any(len(line.splitlines()) > 1 for line in lines):
                raise ValueError(f"a value in section [{section}] has a line break, which an INI file cannot hold")
            blocks.append("".join(f"{line}\n" for line in lines))
        return "\n".join(blocks)


def _ini(value: Any) -> str:
    if value is None:
        raise ValueError("a list or a mapping holds an empty value, which an INI file cannot hold")
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{_ini(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(_ini, value))
    return str(value).lower() if isinstance(value, bool) else str(value)

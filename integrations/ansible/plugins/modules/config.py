DOCUMENTATION = r"""
module: config
short_description: List the clouds of clouds.yaml
description:
  - Passwords and other secrets are masked. Nothing is sent to any cloud.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  clouds: {description: Their names. The default is all., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- moorage.moorage.config: {}
"""

RETURN = r"""
clouds: {description: The C(name) and C(config) of each region of each., type: list, elements: dict, returned: always}
"""


import contextlib
from collections.abc import Iterator
from typing import Any

from ..module_utils.cloud import Data, Info, moorage, plain, warn


def _nested(cloud: Any) -> Data:
    config: Data = {"name": cloud.name, "region_name": cloud.region}
    for setting in cloud.settings():
        *outer, last = setting.key.split(".")
        place = config
        for step in outer:
            place = place.setdefault(step, {})
        place[last] = plain(setting.value)
    return config


class ConfigModule(Info):
    returns = "clouds"

    @classmethod
    def connected(cls, connection: Data) -> Any:
        return contextlib.nullcontext()

    def read(self) -> list[Data]:
        names = [name for name in moorage.cloud.configured() if name in (self.options["clouds"] or [name])]
        return [{"name": name, "config": config} for name in names for config in self._regions(name)]

    def _regions(self, name: str) -> Iterator[Data]:
        try:
            first = moorage.cloud.connect(name)
            yield _nested(first)
            others = (region for region in first.regions if region != first.region)
            yield from (_nested(moorage.cloud.connect(name, region=region)) for region in others)
        except moorage.InputError as error:
            warn(f"{error}; its settings are left out")
            yield {"name": name}


if __name__ == "__main__":
    ConfigModule.main(DOCUMENTATION)

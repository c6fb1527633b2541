DOCUMENTATION = r"""
module: compute_flavor_info
short_description: List flavors
description:
  - The smallest comes first. A size is a number, a comparison such as C(>=1024), C(MIN) or C(MAX).
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  ram: {description: Memory in MiB., type: str}
  vcpus: {description: Processors., type: str}
  ephemeral: {description: The second disk in GiB., type: str}
  limit: {description: Return at most so many., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.compute_flavor_info: {ram: ">=2048", limit: 1}
"""

RETURN = r"""
flavors: {description: The records., type: list, elements: dict, returned: always}
"""

import re
from typing import Any

from ..module_utils.cloud import Data, Info, Refused


def _sized(flavors: list[Any], name: str, asked: str) -> list[Any]:
    sizes = {getattr(each, name) for each in flavors}
    if asked.upper() in ("MIN", "MAX"):
        fitting = {(min if asked.upper() == "MIN" else max)(sizes, default=0)}
    elif match := re.fullmatch(r"(<=|>=|<|>|) *(\d+)", asked.strip()):
        sign, bound = match[1] or "=", int(match[2])
        fitting = {size for size in sizes if ("<" if size < bound else ">" if size > bound else "=") in sign}
    else:
        raise Refused(name, "give a number, a comparison such as >=1024, MIN or MAX")
    return [each for each in flavors if getattr(each, name) in fitting]


class ComputeFlavorInfoModule(Info):
    collection = "flavors"

    def records(self, filters: Data) -> list[Any]:
        limit = filters.pop("limit", None)
        sizes = {name: str(filters.pop(name)) for name in ("ram", "vcpus", "ephemeral") if name in filters}
        flavors = super().records(filters)
        for name, asked in sizes.items():
            flavors = _sized(flavors, name, asked)
        return sorted(flavors, key=lambda each: (each.ram, each.vcpus, each.disk, each.name))[:limit]


if __name__ == "__main__":
    ComputeFlavorInfoModule.main(DOCUMENTATION)

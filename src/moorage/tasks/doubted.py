"""Tasks whose secrets on the hosts differ from those of a recovered store. Only a grant replaces them.

The hosts' may have come from an override that was lost, and be written down nowhere else.
"""

from collections.abc import Collection

from msgspec.structs import replace

from moorage.engine.protocol import Step, Target

DOUBTED = "doubted"
"""The key of a component's entry in the ledger that lists them."""


def target_of(component: str, task: str) -> Target:
    return Target(f"secret/{component}.{task}", f"doubted {component}.{task}")


def guarded(step: Step, doubted: Collection[str]) -> Step:
    if step.name in doubted and step.replaces_secret and not step.destroys:
        return replace(step, destroys=target_of(step.component, step.name))
    return step


def still_doubted(doubted: list[str], steps: list[Step]) -> list[str]:
    unsettled = {step.name for step in steps if step.replaces_secret or not step.call}
    return [task for task in doubted if task in unsettled]

"""A tenant in a fake cloud, which is made or destroyed."""

import itertools
import json
from contextlib import contextmanager

from lab.cloudlab.tenant import FakeTenant
from tests.resources.support import SHOP, declare
from tests.support import Sandbox

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
ACTS = ("apply", "destroy")


def is_request(point):
    return point.place == "http"


def scenario(folder, act):
    """The state is what the project holds and what is left to do, and then what a `destroy` leaves."""
    numbers = itertools.count()

    @contextmanager
    def anew():
        with FakeTenant() as fake:
            site = Sandbox(folder / str(next(numbers)))
            site.write(json.dumps({"clouds": {"here": {"auth": fake.auth}}}), "clouds.yaml")
            # A key pair can bear no mark.
            declare(site, f"{SHOP}keypairs: {{me: {{public_key: {KEY}}}}}")
            if act == "destroy":
                site.converge()

            def state(outcome):
                held = fake.inventory(), {path: len(each) for path, each in fake.held.items()}
                left = len(site.plan()["steps"])
                site.destroy(allow_destroy=True)
                assert fake.inventory() == []
                return held, left

            yield lambda: getattr(site, act)(allow_destroy=True, parallel=1), state

    return anew

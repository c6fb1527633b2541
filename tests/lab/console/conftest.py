import sys
from contextlib import ExitStack

import pytest

from tests.lab.console.browser import Console, axe_source, chromium
from tests.lab.console.sites import simulate
from tests.server.support import Served


@pytest.fixture(scope="package")
def browser():
    # Playwright keeps an event loop running in this thread, which other tests must not meet.
    with chromium() as browser:
        yield browser


@pytest.fixture
def serve(box):
    """Starts the real server on the test's site. With a `world`, its Ceph hosts are simulated."""
    with ExitStack() as stack:

        def start(*flags, world=None, **options):
            program = world and [sys.executable, "-m", "tests.lab.console.simulation", world]
            return stack.enter_context(Served(box, *flags, program=program, **options))

        yield start


@pytest.fixture
def visit(browser, serve, request):
    """Opens a tab on a server, and logs in if given a role. It closes before the server stops."""
    axe = axe_source(request.config.rootpath / ".axe_cache")
    with ExitStack() as stack:

        def open_tab(served, role=None, address=""):
            console = Console(browser, axe, served.url)
            stack.callback(console.close)
            return console.log_in(served.token(role), address) if role else console

        yield open_tab


@pytest.fixture
def world(box):
    """Four simulated hosts with two OSDs each. The monitors are on the first three, and h4 has osd.6 and osd.7."""
    return simulate(box, hosts=5, storage=4, osds_per_host=2)

"""`store_url`: a new, empty store on each kind of server in turn. Needs root and Debian's apt."""

import functools
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.lab.stores import certificates, packages
from tests.lab.stores.servers import KINDS
from tests.store.support import connect, spawn, store  # noqa: F401


@pytest.fixture(scope="session")
def running():
    """Gives a server, which is started when first asked for and runs until the tests end."""
    with ExitStack() as stack:
        # Not under pytest's folder, which PostgreSQL's account cannot enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="moorage-stores-")))
        folder.chmod(0o755)
        programs, issued = packages.unpack(folder / "programs"), certificates.issue(folder / "certificates")

        @functools.cache
        def running(scheme, secure):
            server = KINDS[scheme](
                programs, Path(tempfile.mkdtemp(prefix=scheme, dir=folder)), issued if secure else None
            )
            server.start()
            stack.callback(server.stop)
            return server

        yield running


@pytest.fixture(params=KINDS)
def scheme(request):
    return request.param


@pytest.fixture
def server(running, scheme):
    return running(scheme, False)


@pytest.fixture
def secure_server(running, scheme):
    return running(scheme, True)


@pytest.fixture
def store_url(server):
    return server.url()

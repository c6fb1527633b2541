"""Calling the functions for packages on a lab host, through the real helper."""

import threading
from unittest.mock import patch

from moorage.hosts import connection, shipping
from moorage.hosts.calls import Call, Claim, Request

FSID = "5e0d7c1a-0000-4000-8000-000000000001"
_VERSIONS = "moorage.ceph.remote.versions"
# The helper gives every function a context first, and these take none.
_ENTRIES = """
from moorage.ceph.remote.units import states as _states
def call_look(context, **args): return look(**args)
def call_states(context, **args): return _states(**args)
"""


class Refused(Exception):
    pass


def _source_of(module):
    return shipping.source_of(module) + (_ENTRIES if module == _VERSIONS else "")


class Helper:
    """One helper process, which lasts until `close`."""

    def __init__(self, lab, host):
        python = f"python3 -ISXutf8 -c 'import sys; exec(sys.stdin.buffer.read({len(connection._bootstrap())}))'"
        words = ["ssh", "-F", str(lab.ssh_config), host, python]
        self._connection = connection.Connection(words, ("packages", host), 60, threading.Event())

    def close(self):
        self._connection.close()
        self._connection.reap(10)

    def call(self, function, package="ceph", /, **args):
        request = Request(Call(f"moorage.{package}.remote.{function}", args, 600), function, writes=True)
        with patch.object(connection, "source_of", _source_of):
            (reply,) = self._connection.send([request], Claim("tests", 1))
        if reply.state != "done":
            raise Refused(f"{reply.error}\n{reply.output}")
        return reply.value

    def join(self):
        """Make the host a member of the cluster, which an upgrade asks for."""
        self.call("host:configure", fsid=FSID, files={})

    def look(self, packages=("ceph-common",), repository=None):
        return self.call("versions:call_look", packages=packages, repository=repository)

    def state(self, unit):
        return self.call("versions:call_states", units=[unit])[unit]

    def set_repository(self, repository):
        return self.call("versions:set_repository", fsid=FSID, repository=repository)

    def install(self, packages, version):
        return self.call("versions:install", fsid=FSID, packages=packages, version=version)

    def offers(self):
        return self.call("versions:offers")

    def upgrade(self, version):
        return self.call("versions:upgrade", fsid=FSID, version=version)

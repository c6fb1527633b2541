"""Ceph's dashboard on a lab cluster, through its API."""

import json
import urllib.error
import urllib.request

USER, PASSWORD = "admin", "a-Long-pass-9"


def enable(ceph):
    """The managers' hosts have its package."""
    ceph.text("config set mgr mgr/dashboard/ssl false --force")
    ceph.text("mgr module enable dashboard --force")
    ceph.until(lambda: "dashboard" in ceph.json("mgr services"))
    create = f"dashboard ac-user-create {USER} -i - administrator"
    ceph.until(lambda: ceph.run(create, PASSWORD, check=False).returncode == 0)


class Dashboard:
    def __init__(self, ceph):
        ceph.until(lambda: "dashboard" in ceph.json("mgr services"))
        self._base, self._headers = f"http://10.213.0.1{ceph.json('mgr stat')['active_name'][1]}:8080", {}
        ceph.until(self._listens)

    def _listens(self):
        try:
            self.ask("/api/summary")
        except urllib.error.HTTPError as error:
            return error.code == 401
        except OSError:
            return False
        raise AssertionError("the dashboard answers without a login")

    def log_in(self, password=PASSWORD):
        token = self.ask("/api/auth", {"username": USER, "password": password})["token"]
        self._headers = {"Authorization": f"Bearer {token}"}
        return self

    def ask(self, path, body=None, method=None, version="1.0"):
        media = {"Accept": f"application/vnd.ceph.api.v{version}+json", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self._base + path, data, media | self._headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.loads(reply.read() or "null")

"""A fake at the wire of a cloud that is being installed: its catalog has only the endpoints that it was given."""

import hashlib
import json
import re
import ssl
from typing import Any

from .fakes import Request, Response
from .tenant import FakeTenant, Raw

_MORE_PATHS = ("services", "endpoints", "projects", "users", "roles", "flavors", "images", "servers")
_GRANT = re.compile(r"/v3/projects/([^/]+)/users/([^/]+)/roles/([^/]+)")
_ITEM = re.compile(r"(?:/v3|/image/v2|/compute/v2.1)/([\w-]+)(?:/([^/]+))?(/file)?")


class FakeInstallation(FakeTenant):
    """It has keystone's resources, flavors and images too. Its servers never leave BUILD, and have no address."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(tls)
        self.held |= {path: {} for path in _MORE_PATHS} | {"networks": {}}
        self.grants: set[tuple[str, ...]] = set()
        """The ids of a project, a user and a role."""
        self.add("roles", name="admin", project_id=None)

    def answer(self, request: Request) -> Response:
        path = request.path.rstrip("/")
        with self._turn:
            if path == "/v3/auth/tokens":
                return self._log_in(request)
            if request.headers.get("x-auth-token") not in self.tokens:
                return super().answer(request)
            if grant := _GRANT.fullmatch(path):
                (self.grants.add if request.method == "PUT" else self.grants.discard)(grant.groups())
                return Response(204)
            if path == "/v3/role_assignments":
                return Response(200, {"role_assignments": [_assignment(*each) for each in self.grants]})
            found = _ITEM.fullmatch(path)
            if not found or found[1] not in _MORE_PATHS:
                return super().answer(request)
            return self._more(request, found[1], None if found[2] == "detail" else found[2])

    def _log_in(self, request: Request) -> Response:
        """Only the users that it was given have their passwords checked."""
        given = json.loads(request.body)["auth"]["identity"]["password"]["user"]
        users = [
            it for it in self.held["users"].values() if it["id"] == given.get("id") or it["name"] == given.get("name")
        ]
        if any(it.get("password") != given["password"] for it in users):
            return Response(401, {})
        types = {it["id"]: it["type"] for it in self.held["services"].values()}
        self.catalog = {
            types[it["service_id"]]: it["url"].removeprefix(self.url) for it in self.held["endpoints"].values()
        }
        return super().answer(request)

    def _more(self, request: Request, path: str, item: str | None) -> Response:
        if request.method == "GET" and not item:
            return Response(200, {path: list(self.held[path].values())})
        if path == "images" and request.method != "DELETE":
            return self._image(request, item)
        response = self._answer(request, path, item, None)
        if path == "servers" and request.method == "POST":
            server = self.held[path][response.body["server"]["id"]]
            flavor = self.held["flavors"][server["flavorRef"]]
            server |= {"status": "BUILD", "addresses": {}, "image": {"id": server["imageRef"]}}
            server["flavor"] = flavor | {"original_name": flavor["name"]}
        return response

    def _image(self, request: Request, item: str | None) -> Response:
        if not item:
            return Response(201, self.add("images", status="queued", owner=self.PROJECT, **json.loads(request.body)))
        if (image := self.held["images"].get(item)) is None:
            return Response(404, {})
        if request.method == "PUT":
            image |= {"status": "active", "size": len(request.body), "checksum": hashlib.md5(request.body).hexdigest()}
        elif request.method == "PATCH":
            image |= {change["path"][1:]: change["value"] for change in json.loads(request.body)}
        return Response(200, image)


def _assignment(project: str, user: str, role: str) -> Raw:
    scope: Any = {"project": {"id": project}}
    return {"scope": scope, "user": {"id": user}, "role": {"id": role}}

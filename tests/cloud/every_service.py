"""A fake of every service, made from the library's declarations. It shows what it holds, and rejects every write."""

import re
import uuid
import zlib

from lab.cloudlab.fakes import FakeCloud, Response
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.nested import PARENT
from moorage.cloud.core.resource_api import id_field

APIS = {name: each._declared for name, each in COLLECTIONS.items()}
WORDS = ("one", "two")
_MAJOR = {"block-storage": 3, "image": 2, "shared-file-system": 2, "dns": 2, "load-balancer": 2}


def id_of(collection, name):
    return str(uuid.UUID(int=zlib.crc32(f"{collection} {name}".encode())))


class EveryService(FakeCloud):
    """`held` has each collection's JSON, `documents` what is served at the end of a path, and `heads` swift's."""

    def __init__(self):
        super().__init__()
        others = {api.service: f"/{api.service}/v{_MAJOR.get(api.service, 1)}" for api in APIS.values()}
        self.catalog = others | self.catalog
        self.held, self.documents, self.heads = {}, {}, {}

    @property
    def writes(self):
        return [it for it in self.requests if it.method not in ("GET", "HEAD") and "/auth/tokens" not in it.path]

    def answer(self, request):
        path = request.path.rstrip("/")
        if path.endswith("/auth/tokens") and b"secret-" in request.body:
            return Response(201 if self.documents["secret"].encode() in request.body else 401, {})
        if path in ("/v3/auth/tokens", "/v3", "/compute/v2.1", "/network"):
            return super().answer(request)
        if request.method not in ("GET", "HEAD"):
            return Response(400, {"error": {"message": "the fake takes no writes"}})
        for end, headers in self.heads.items():
            if path.endswith(end):
                return Response(200, b"", headers)
        for end, document in self.documents.items():
            if path.endswith(f"/{end}"):
                return Response(200, document)
        for name, api in APIS.items():
            below = api.path.replace(PARENT, "(?P<parent>[^/]+)")
            found = api.path and re.fullmatch(rf"{self.catalog[api.service]}.*{below}(?:/(?P<item>[^/]+))?", path)
            if found:
                raws = self.held.get(name, [])[int(request.query.get("offset", [0])[0]) :]
                if PARENT in api.path:
                    raws = [raw for raw in raws if raw[id_field(COLLECTIONS[name]._parent)] == found["parent"]]
                return self._read(api, raws, found["item"])
        return Response(404, {})

    def _read(self, api, raws, item):
        if item in (None, "detail"):
            return Response(200, {api.many: raws})
        keys = [api.wire.get(key, key) for key in ("id", "name")[: 1 + api.found_by_name]]
        found = [raw for raw in raws if item in map(raw.get, keys)]
        return Response(200, api.wrap(found[0])) if found else Response(404, {})

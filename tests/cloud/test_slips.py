"""What is asked is done or refused, and nothing goes unannounced."""

import hashlib
import io
import json
import math

import pytest

from lab.cloudlab.fakes import Response
from moorage import InputError
from tests.cloud.test_only_ours import ident


@pytest.fixture
def glance(fake):
    """The images by id, of a glance that stores what it is sent."""
    fake.catalog["image"], images = "/image", {}

    def serve(request, forward):
        identifier, _, rest = request.path.partition("/images")[2].strip("/").partition("/")
        image = images.get(identifier)
        match request.method, rest:
            case "GET", "" if not identifier:
                return Response(200, {"images": list(images.values())})
            case "POST", "":
                image = {"id": ident(len(fake.requests)), "status": "queued", **json.loads(request.body)}
                images[image["id"]] = image
            case "PATCH", "":
                image |= {each["path"][1:]: each["value"] for each in json.loads(request.body)}
            case "PUT", "file":
                image |= {"status": "active", "checksum": hashlib.md5(request.body).hexdigest()}
            case "DELETE", "":
                del images[identifier]
            case "GET", "members":
                return Response(200, {"members": image.get("members", [])})
            case "POST", "members":
                image.setdefault("members", []).append({"member_id": json.loads(request.body)["member"]})
            case "PUT", _:
                return Response(403, {})
        return Response(200, image) if image else Response(404, {})

    for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
        fake.inject(method, "^/image/.*images", serve, math.inf)
    return images


@pytest.mark.parametrize("data", [b"one", b"two"])
@pytest.mark.parametrize("bound", [True, False])
def test_an_inherited_mark_does_not_make_an_image_ours(glance, connect, data, bound):
    images = connect().images
    ours = images.create("base", file=io.BytesIO(b"one"))
    copy = glance[ident(999)] = {**glance[ours.id], "id": ident(999), "name": "backup", "checksum": "other"}
    if not bound:
        del copy["moorage_bond"]
        copy["instance_uuid"] = ident(1)
    assert images.get("base").mark and not images.get("backup").mark
    with pytest.raises(InputError, match="not ours to replace"):
        images.ensure("backup", file=io.BytesIO(data))

DOCUMENTATION = r"""
module: image
short_description: Upload, change or delete an image
description:
  - A file with other data replaces an image that bears our mark. For any other image that is an error.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  filename: {description: "The file, where the task runs. A new one needs this, a volume or a URI.", type: path}
  disk_format:
    description: The format in which the cloud is to hold it. The file's own is read from its bytes, and converted if
      need be.
    type: str
  container_format: {description: The default is C(bare)., type: str}
  min_disk: {description: The GiB of disk that it needs., type: int}
  min_ram: {description: The MiB of memory that it needs., type: int}
  visibility: {description: Who may use it., type: str, choices: [public, private, shared, community]}
  is_public: {description: "True means the visibility C(public), and false C(private).", type: bool}
  is_protected: {description: Whether deleting it is forbidden., type: bool, aliases: [protected]}
  tags: {description: All of its tags., type: list, elements: str}
  properties: {description: "Its properties. Other keys stay, and a null removes one.", type: dict}
  use_import: {description: "Upload it by glance's import, or never so. The default is whatever works.", type: bool}
  state:
    description: Nothing can boot from one that is C(inactive). C(present) makes it active again.
    type: str
    default: present
    choices: [present, absent, inactive]
  id: {description: "Its id. An image that has this id is renamed, if need be.", type: str}
  checksum: {description: "The MD5, SHA-256 or SHA-512 digest that the file, or else the image, must have.", type: str}
  kernel: {description: The image of its kernel., type: str}
  ramdisk: {description: The image of its initial RAM disk., type: str}
  owner: {description: "The project that owns it, for an administrator.", type: str, aliases: [project]}
  owner_domain: {description: Where that project is looked for., type: str, aliases: [project_domain]}
  volume: {description: The volume that a new one is a copy of. The task always waits for it., type: str}
  uri: {description: Where the cloud downloads a new one from. The task always waits for it., type: str}
  import_method: {description: How it does so., type: str, choices: [web-download]}
"""

EXAMPLES = r"""
- moorage.moorage.image: {name: debian-12, filename: debian-12-generic-amd64.qcow2, properties: {os_distro: debian}}
"""

RETURN = r"""
image: {description: Its record., type: dict, returned: unless it is absent}
"""


import hashlib
from typing import Any

from ..module_utils.cloud import Change, Data, Further, Refused, Resource, Result, creation, file_digest

# By the length of a digest.
_DIGESTS = {2 * hashlib.new(kind, usedforsecurity=False).digest_size: kind for kind in ("md5", "sha256", "sha512")}


class ImageModule(Resource):
    collection = "images"
    returns = "image"
    renamed = {"filename": "file"}
    exclusive = ("visibility is_public", "filename volume uri")
    fixed = "id owner owner_domain checksum volume uri import_method"

    def find(self) -> Any:
        if "id" in self.options:
            return self.items.find(self.options["id"])
        if "owner" not in self.options:
            return self.own_image()
        found = self.items.list(name=self.name, project_id=self._owner())
        if len(found) > 1:
            raise Refused("name", f"several images have it: {', '.join(each.id for each in found)}; give an id")
        return next(iter(found), None)

    def _owner(self) -> str:
        if domain := self.options.get("owner_domain"):
            return self.in_domain("project", self.options["owner"], domain).id
        return self.project_id(self.options["owner"])

    def fields(self, options: Data) -> Data:
        if "is_public" in options:
            options["visibility"] = "public" if options.pop("is_public") else "private"
        if "use_import" in options:
            options["method"] = "import" if options.pop("use_import") else "put"
        for part in sorted(options.keys() & {"kernel", "ramdisk"}):
            linked = {f"{part}_id": self.items.get(options.pop(part)).id}
            options["properties"] = options.get("properties", {}) | linked
        return super().fields(options)

    def further(self) -> Further:
        unseen = {"id": self.options["id"]} if "id" in self.options else {}
        return Further(unseen=unseen | ({"owner": self._owner()} if "owner" in self.options else {}))

    def ensure(self, fields: Data) -> list[Result]:
        options = self.options
        for option, needed in (("owner_domain", "owner"), ("import_method", "uri")):
            if option in options and needed not in options:
                raise Refused(option, f"give {needed} too")
        image = self.find() if options.keys() & {"id", "owner", "checksum", "volume", "uri"} else None
        self._check_sum(image)
        if image and options.keys() & {"id", "owner", "volume", "uri"}:
            results = self._change(image, fields)
        elif options.keys() & {"volume", "uri"}:
            results = [creation(None if self.check else self._fetch(fields), fields)]
        elif options.keys() & {"id", "owner"}:
            results = [self._upload(fields)]
        else:
            results = super().ensure(fields)
        return results + self._activate(results[-1])

    def _check_sum(self, image: Any) -> None:
        if not (asked := self.options.get("checksum", "").lower()):
            return
        if len(asked) not in _DIGESTS:
            raise Refused("checksum", "give an MD5, SHA-256 or SHA-512 digest")
        if path := self.options.get("filename"):
            if file_digest("filename", path, _DIGESTS[len(asked)]) not in (asked, None):
                raise Refused("checksum", f"{path} has another")
        elif image and asked not in (image.md5, image.sha256, self.native.json_of(image).get("os_hash_value")):
            raise Refused("checksum", f"image '{image.name}' has another")

    def _upload(self, fields: Data) -> Result:
        """For an id or an owner that has no such image, although the project may have a namesake."""
        images = self.native.amended(self.items, self.further().unseen)
        return creation(None if self.check else images.create(wait=self.wait, **fields), fields)

    def _change(self, image: Any, fields: Data) -> list[Result]:
        if image.status in ("queued", "killed"):
            raise Refused("name", f"image {image.id} has no data; delete it first")
        fields = fields | {"name": image.id}
        if "id" in self.options and "id" in self.items.ensure(dry_run=True, **fields).diff:
            raise Refused("id", "that image holds other data, and new data takes a new id")
        results = [self.items.ensure(wait=self.wait, dry_run=self.check, **fields)]
        keys = self.further().unseen | ({"name": self.name} if "id" in self.options else {})
        return results + self.set_keys(results[0].resource, keys)

    def _fetch(self, fields: Data) -> Any:
        """Have the cloud get the data itself, and wait for that."""
        formats = {"container_format": fields.get("container_format", "bare")}
        if volume := self.options.get("volume"):
            image = self._from_volume(volume, formats | {"disk_format": fields.get("disk_format", "raw")})
        else:
            body = {"name": self.name, "disk_format": fields.get("disk_format", "qcow2"), **formats}
            image = self.native.create(self.items, body | self.further().unseen, wait=True, then=self._download)
        self._check_sum(image)
        return self._change(image, fields)[-1].resource

    def _from_volume(self, named: str, formats: Data) -> Any:
        if "id" in self.options:
            raise Refused("id", "cinder chooses the id of a volume's image")
        volumes = self.cloud.volumes
        path = f"{self.native.path(volumes, volumes.get(named))}/action"
        action = {"os-volume_upload_image": {"image_name": self.name, **formats}}
        reply = self.native.send(volumes, "POST", path, json=action)
        return self.items.wait(reply.json()["os-volume_upload_image"]["image_id"])

    def _download(self, image: Any) -> None:
        body = {"method": {"name": "web-download", "uri": self.options["uri"]}}
        self.native.send(self.items, "POST", f"{self.native.path(self.items, image)}/import", json=body)

    def _activate(self, last: Result) -> list[Result]:
        image = last.resource
        inactive = self.options["state"] == "inactive"
        if image is None or inactive == (image.status == "deactivated"):
            return []
        diff = {"status": Change(image.status, "deactivated" if inactive else "active")}
        if not self.check:
            action = "deactivate" if inactive else "reactivate"
            path = f"{self.native.path(self.items, self.items.wait(image))}/actions/{action}"
            self.native.send(self.items, "POST", path, repeatable=True)
        return [Result("updated", self.items.get(image), {} if last.action == "created" else diff)]


if __name__ == "__main__":
    ImageModule.main(DOCUMENTATION)

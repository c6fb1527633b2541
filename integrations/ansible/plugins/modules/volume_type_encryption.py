DOCUMENTATION = r"""
module: volume_type_encryption
short_description: Have the volumes of a type encrypted, or stop doing so
description:
  - Cinder changes this only while the type has no volumes.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  volume_type: {description: The type., type: str, required: true}
  encryption_provider: {description: "What encrypts them, such as C(luks). Needed at first.", type: str}
  encryption_cipher: {description: "The cipher, such as C(aes-xts-plain64).", type: str}
  encryption_key_size: {description: The bits in a key., type: int, choices: [128, 256, 512]}
  encryption_control_location:
    description: Whether nova or cinder encrypts them. The default is nova, the C(front-end).
    type: str
    choices: [front-end, back-end]
"""

EXAMPLES = r"""
- moorage.moorage.volume_type_encryption: {volume_type: safe, encryption_provider: luks}
"""

RETURN = r"""
encryption: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Change, Data, Refused, Result, Task, shown

_PREFIX = "encryption_"


class VolumeTypeEncryptionModule(Task):
    collection = "volume_types"

    def work(self) -> list[Result]:
        if self.absent and not self.items.find(self.options["volume_type"]):
            return []
        path = f"{self.native.path(self.items, self.items.get(self.options['volume_type']))}/encryption"
        stored = self.native.send(self.items, "GET", path).json()
        if not self.absent:
            return self._ensure(path, stored)
        if stored and not self.check:
            self.native.send(self.items, "DELETE", f"{path}/{stored['encryption_id']}")
        return [Result("updated", None, {"provider": Change(stored["provider"], None)})] if stored else []

    def _ensure(self, path: str, stored: Data) -> list[Result]:
        wanted = {name.removeprefix(_PREFIX): it for name, it in self.options.items() if name.startswith(_PREFIX)}
        if not stored:
            if "provider" not in wanted:
                raise Refused("state", "a type that is not encrypted yet needs encryption_provider")
            wanted.setdefault("control_location", "front-end")
        diff = {key: Change(stored.get(key), value) for key, value in wanted.items() if stored.get(key) != value}
        if diff and not self.check:
            method, place = ("PUT", f"{path}/{stored['encryption_id']}") if stored else ("POST", path)
            self.native.send(self.items, method, place, json={"encryption": wanted})
            stored = self.native.send(self.items, "GET", path).json()
        self.extra["encryption"] = shown("type_encryptions", {"id": stored.get("encryption_id")}, stored | wanted)
        return [Result("updated" if diff else "unchanged", None, diff)]


if __name__ == "__main__":
    VolumeTypeEncryptionModule.main(DOCUMENTATION)

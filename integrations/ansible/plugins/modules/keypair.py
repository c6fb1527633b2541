DOCUMENTATION = r"""
module: keypair
short_description: Upload, make or delete a key pair
description:
  - With no public key, an Ed25519 key is made where the task runs. Its private half is returned once, as
    C(keypair.private_key), so give that task C(no_log).
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name., type: str, required: true}
  public_key: {description: The line of a C(.pub) file., type: str}
  public_key_file: {description: That file., type: path}
  state:
    description: With C(replace), one that holds another key is deleted and made again.
    type: str
    default: present
    choices: [present, absent, replace]
"""

EXAMPLES = r"""
- moorage.moorage.keypair: {name: ops, public_key_file: ~/.ssh/id_ed25519.pub}
"""

RETURN = r"""
keypair: {description: Its record., type: dict, returned: unless it is absent}
"""

import json
from pathlib import Path

from ..module_utils.cloud import Change, CloudError, Data, Refused, Resource, Result


class KeypairModule(Resource):
    collection = "keypairs"
    returns = "keypair"
    exclusive = ("public_key public_key_file",)

    def fields(self, options: Data) -> Data:
        if (path := options.pop("public_key_file", None)) and not self.absent:
            try:
                data = Path(path).read_bytes()
            except OSError as error:
                raise Refused("public_key_file", f"{path}: {error.strerror}") from None
            options["public_key"] = data.decode(json.detect_encoding(data), "replace").strip()
        return options

    def ensure(self, fields: Data) -> list[Result]:
        old = self.options["state"] == "replace" and "public_key" in fields and self.items.match(**fields)
        if not old or old.public_key.split()[:2] == fields["public_key"].split()[:2]:
            return super().ensure(fields)
        change = {"public_key": Change(old.public_key, fields["public_key"])}
        if self.check:
            return [Result("updated", old, change)]
        self.items.delete(old)
        try:
            return [Result("updated", self.items.create(**fields), change)]
        except CloudError:
            # Only the cloud can tell whether a key is valid, and it has no way to swap one.
            self.items.ensure(old.name, public_key=old.public_key)
            raise


if __name__ == "__main__":
    KeypairModule.main(DOCUMENTATION)

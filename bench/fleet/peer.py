"""ansible-core renders the same files from `values.json`, and prints the size and digest of all the bytes.

It makes the calls that the `template` module makes, without the process that a playbook forks for each.
"""

import hashlib
import json
import sys
from pathlib import Path

from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template

init_plugin_loader()
folder, loader = Path(sys.argv[1]), DataLoader()
texts = {path.stem: trust_as_template(path.read_text()) for path in folder.glob("*.j2")}
files = [
    Templar(loader, view | {"host": host}).template(texts[component], overrides={"trim_blocks": False})
    for host, views in json.loads((folder / "values.json").read_bytes())
    for component, view in views.items()
]
data = "".join(files).encode()
print(len(data), hashlib.sha256(data).hexdigest())

"""The least that rendering the site's files can cost: compiled Jinja2, given values that are ready.

It reads `values.json` in a site's folder, and prints the size and digest of all the bytes.
"""

import hashlib
import json
import sys
from pathlib import Path

import jinja2

folder = Path(sys.argv[1])
environment = jinja2.Environment(loader=jinja2.FileSystemLoader(folder), keep_trailing_newline=True)
templates = {path.stem: environment.get_template(path.name) for path in folder.glob("*.j2")}
digest = hashlib.sha256()
size = 0
for host, views in json.loads((folder / "values.json").read_bytes()):
    for component, view in views.items():
        data = templates[component].render(view, host=host).encode()
        digest.update(data)
        size += len(data)
print(size, digest.hexdigest())

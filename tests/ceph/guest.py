"""The lab's QEMU guest: a site on it, and the host functions called on it without one."""

import copy
import json
import shlex
import subprocess
from pathlib import Path

import moorage
from tests.ceph.live import SMALL, LiveSite
from tests.lab.conftest import SYSTEM

_SOURCES = Path(moorage.__file__).parents[1]
_CALL = """
import importlib, json, os, sys
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.system import Failure

context = Context("by-hand", "guest")
os.makedirs(context.folder, exist_ok=True)
context.marks.refresh()
name, *args = json.loads(sys.argv[1])
module, function = name.split(":")
function = getattr(importlib.import_module("moorage.ceph.remote." + module if module else "by_hand"), function)
try:
    first = [context] if function.__code__.co_varnames[:1] == ("context",) else []
    print(json.dumps({"value": function(*first, *args)}))
except Failure as failure:
    print(json.dumps({"failure": f"{failure}\\n{failure.output}"}))
"""


class Refused(Exception):
    pass


class Guest:
    """It starts untouched."""

    def __init__(self, lab):
        lab.control("down")
        lab.control("guest", "--system", SYSTEM)
        self.lab = copy.copy(lab)
        self.lab.ssh_config = lab.ssh_config.with_name("guest_ssh_config")
        self.include = f"include: [{lab.hosts_file.with_name('guest.yaml')}]\n"

    def shell(self, command):
        return self.lab.ssh("guest-shared", f"set -e; {command}", timeout=900).stdout

    def cut_power(self):
        self.shell("sync")
        self.lab.control("guest", "--system", SYSTEM, "--cut")

    def site(self, folder, specs):
        config = json.loads(SMALL)
        config["global"] |= {"osd_crush_chooseleaf_type": 0, "osd_pool_default_size": 2, "osd_journal_size": 256}
        site = LiveSite(self.lab, folder, timeout=1200)
        site.write("site.yaml", f"{self.include}ceph: {{config: {json.dumps(config)}}}\n---\n{specs}")
        return site

    def send_host_functions(self):
        """With those of `guest_by_hand.py`, which are called as `:NAME`."""
        files = {str(path.relative_to(_SOURCES)): path.read_text() for path in _SOURCES.glob("moorage/*/remote/*.py")}
        files |= {"call.py": _CALL, "by_hand.py": Path(__file__).with_name("guest_by_hand.py").read_text()}
        unpack = (
            "import json, pathlib, sys\n"
            "for name, text in json.load(sys.stdin).items():\n"
            "    (path := pathlib.Path('/opt', name)).parent.mkdir(parents=True, exist_ok=True)\n"
            "    path.write_text(text)"
        )
        command = ["ssh", "-F", self.lab.ssh_config, "guest", f"python3 -c {shlex.quote(unpack)}"]
        subprocess.run(command, input=json.dumps(files), text=True, check=True, timeout=120)

    def call(self, name, *args):
        answer = json.loads(self.shell(f"python3 /opt/call.py {shlex.quote(json.dumps([name, *args]))}"))
        if "failure" in answer:
            raise Refused(answer["failure"])
        return answer["value"]

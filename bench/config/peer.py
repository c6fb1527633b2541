"""reclass-rs: print every host's parameters as JSON, or one host's."""

import json
import sys

from reclass_rs import Reclass

reclass = Reclass(inventory_path=sys.argv[1])
nodes = {name: reclass.nodeinfo(name) for name in sys.argv[2:]} or reclass.inventory().nodes
sys.stdout.write(json.dumps({name: node.parameters for name, node in nodes.items()}))

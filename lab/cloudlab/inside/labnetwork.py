"""A fake ML2 driver: with no agents, nothing else would bind a port."""

from neutron_lib.plugins.ml2 import api


class Driver(api.MechanismDriver):
    def initialize(self):
        pass

    def bind_port(self, context):
        context.set_binding(context.segments_to_bind[0]["id"], "other", {"port_filter": True}, status="ACTIVE")

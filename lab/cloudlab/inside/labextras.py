"""The fake ML2 driver, with fake drivers for trunks and QoS. Neutron accepts only what some driver supports."""

import labnetwork
from neutron.services.qos.drivers.openvswitch.driver import SUPPORTED_RULES
from neutron.services.trunk.drivers import base as trunks
from neutron_lib.services.qos import base as qos


class Trunks(trunks.DriverBase):
    is_loaded = True


class QoS(qos.DriverBase):
    pass


class Driver(labnetwork.Driver):
    def initialize(self):
        # Each registers itself when its plug-in has started.
        self.trunks = Trunks("lab", ("other",), ("vlan",), can_trunk_bound_port=True)
        self.qos = QoS("lab", ["other"], ["normal", "direct"], SUPPORTED_RULES)

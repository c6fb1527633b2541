"""A fake cluster driver for magnum, which ships with none. Whatever it is asked to do is done at once."""

from magnum.drivers.common import driver


class Driver(driver.Driver):
    provides = ({"server_type": "vm", "os": "fedora-coreos", "coe": "kubernetes"},)

    def update_cluster_status(self, context, cluster):
        for each in (*cluster.nodegroups, cluster):
            each.status = cluster.status.replace("IN_PROGRESS", "COMPLETE")
            each.save()

    def _nothing(self, *args, **kwargs):
        pass

    create_cluster = update_cluster = upgrade_cluster = delete_cluster = resize_cluster = _nothing
    create_federation = update_federation = delete_federation = _nothing
    create_nodegroup = update_nodegroup = delete_nodegroup = _nothing

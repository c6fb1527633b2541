"""Building a cluster of one host as Ceph's manual deployment does."""

import uuid

_SCRIPT = """
set -e
cat > /etc/ceph/ceph.conf <<END
# Written by hand.
[global]
fsid = {fsid}
mon initial members = {host}
mon host = [v2:{address}:3300,v1:{address}:6789]
public network = {network}.0/24
auth allow insecure global id reclaim = false
mgr initial modules = iostat
mon data avail warn = 5
osd pool default size = 2
osd crush chooseleaf type = 0
END
admin=/etc/ceph/ceph.client.admin.keyring
ceph-authtool -C $admin -g -n client.admin --cap mon 'allow *' --cap osd 'allow *' --cap mgr 'allow *'
ceph-authtool -C /tmp/mon.keyring -g -n mon. --cap mon 'allow *' --import-keyring $admin
chown ceph /tmp/mon.keyring
monmaptool --create --fsid {fsid} --addv {host} '[v2:{address}:3300,v1:{address}:6789]' /tmp/monmap
install -d -o ceph -g ceph /var/lib/ceph/mon/ceph-{host} /var/lib/ceph/mgr/ceph-{host}
ceph-mon --mkfs -i {host} --monmap /tmp/monmap --keyring /tmp/mon.keyring --setuser ceph --setgroup ceph
systemctl enable --now ceph-mon@{host}
ceph auth get-or-create mgr.{host} mon 'allow profile mgr' osd 'allow *' mds 'allow *' \\
    -o /var/lib/ceph/mgr/ceph-{host}/keyring
systemctl enable --now ceph-mgr@{host}
ceph auth get client.bootstrap-osd -o /var/lib/ceph/bootstrap-osd/ceph.keyring
{osds}
ceph osd pool create data 8 --autoscale-mode off
ceph osd pool application enable data test
"""
PROCESSES = "pgrep -a 'ceph-(mon|mgr|osd)'"


def script(host, address, osds):
    """`osds` are the commands that make two OSDs."""
    return _SCRIPT.format(fsid=uuid.uuid4(), host=host, address=address, network=address.rpartition(".")[0], osds=osds)

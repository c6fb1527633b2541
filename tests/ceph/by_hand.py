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
SERVICES = """
set -e
which ceph-mds radosgw || {{ apt-get update; apt-get install -y --no-install-recommends ceph-mds radosgw; }}
cat >> /etc/ceph/ceph.conf <<END
[client.rgw.{host}.rgw0]
host = {host}
rgw frontends = beast endpoint={address}:8080
rgw thread pool size = 64
END
ceph config set global osd_pool_default_pg_num 4
ceph config set global osd_pool_default_pg_autoscale_mode off
mds=/var/lib/ceph/mds/ceph-{host}
gateway=/var/lib/ceph/radosgw/ceph-rgw.{host}.rgw0
install -d -o ceph -g ceph $mds $gateway
ceph auth get-or-create mds.{host} mon 'profile mds' mgr 'profile mds' mds 'allow *' osd 'allow *' -o $mds/keyring
ceph auth get-or-create client.rgw.{host}.rgw0 mon 'allow rw' osd 'allow rwx' -o $gateway/keyring
ceph osd pool create files_metadata 4
ceph osd pool create files_data 4
ceph fs new files files_metadata files_data
systemctl enable ceph-mds@{host}
systemctl add-wants ceph-radosgw.target ceph-radosgw@rgw.{host}.rgw0
systemctl start ceph-mds@{host} ceph-radosgw@rgw.{host}.rgw0
ceph fs authorize files client.backup / rw
ceph auth get-or-create client.app mon 'allow r' osd 'allow r, allow w pool=data'
"""
"""A file system, a gateway and two clients, named as ceph-ansible names them."""
PROCESSES = "pgrep -a 'ceph-(mon|mgr|osd|mds)|radosgw'"


def script(host, address, osds):
    """`osds` are the commands that make two OSDs."""
    return _SCRIPT.format(fsid=uuid.uuid4(), host=host, address=address, network=address.rpartition(".")[0], osds=osds)

"""What `check` and `render` make of a cluster's declarations."""

import pytest

from moorage.base.errors import InputError
from moorage.site import Site
from tests.ceph.support import HOSTS, OSDS, World, write

OSD = "service_type: osd\nplacement: {label: ceph}\n"
EXPORT = "service_type: nfs\nservice_id: a\nspec:\n  exports:\n  - "
ALL = OSD + "data_devices: {all: true}\n"


def site(folder, **files):
    write(folder, **{"hosts": HOSTS, "osds": OSDS} | files)
    return Site(folder, notify=lambda message: None)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("ceph:\n  pool: {}", 2, "did you mean 'pools'"),
        ("ceph:\n  public_network: 192.0.2.1", 2, "prefix length"),
        ("ceph:\n  public_network: [2001:db8::/64, 192.0.2.0/24]", 1, "on both IPv4"),
        ("ceph:\n  filesystems: {home: {size: 1}}", 2, "unknown key 'size' in file system home"),
        ("ceph:\n  config:\n    osds: {a: 1}", 3, "not a section"),
        ("ceph:\n  config:\n    osd:\n      a b: 1\n      a_b: 2", 5, "also set at bad.yaml:4"),
        ("ceph:\n  config:\n    global: {fsid: x}", 3, "Moorage sets fsid itself"),
        ("ceph:\n  config:\n    global: {a: [1]}", 3, "text, a number or a boolean"),
        ("ceph:\n  config:\n    global: {a: '{{ db.port }}'}", 3, "no component 'db'"),
        ("ceph:\n  config:\n    global: {a: '{{ ceph.mon_hosts }}'}", 3, "join a list"),
        ("ceph:\n  pools:\n    a b: {}", 3, "a pool cannot be named"),
        ("ceph:\n  pools:\n    a: {size: 0}", 3, "from 1 to 10"),
        ("ceph:\n  pools:\n    a: {size: 2, min_size: 3}", 3, "from 1 to 2"),
        ("ceph:\n  pools:\n    a: {pg_num: 100}", 3, "pg_num: 128"),
        ("ceph:\n  pools:\n    a: {size: 3, erasure: {k: 2, m: 1}}", 3, "k + m"),
        ("ceph:\n  pools:\n    a: {erasure: {k: 2}}", 3, "has no 'm'"),
        ("ceph:\n  pools:\n    a: {failure_domain: hots}", 3, "did you mean 'host'"),
        ("ceph:\n  clients:\n    admin: {caps: {mon: allow r}}", 3, "the cluster's own"),
        ("ceph:\n  clients:\n    client.a: {caps: {mon: allow r}}", 3, "write a"),
        ('ceph:\n  clients:\n    "a\'] }}": {caps: {mon: allow r}}', 3, "a client cannot be named"),
        ("ceph:\n  clients:\n    a: {}", 3, "has no 'caps'"),
        ("ceph:\n  clients:\n    a: {caps: {osd: allow r, allow w}}", 3, "put quotes around"),
        ('ceph:\n  clients:\n    a: {caps: {osd: "allow r\\n[client.admin]"}}', 3, "one line"),
        ("service_type: ods", 1, "did you mean 'osd'"),
        ("service_type: rgw", 1, "needs a service_id"),
        ("service_type: smb", 1, "service_type smb is not supported"),
        ("service_type: rgw\nservice_id: a\nspec: {wildcard_enabled: true}", 3, "'wildcard_enabled' is not supported"),
        ("service_type: rgw\nservice_id: a\nspec: {rgw_zone: z}", 3, "needs a realm"),
        ("service_type: iscsi\nservice_id: a\nspec: {api_user: z}", 3, "which has no API"),
        ("service_type: iscsi\nservice_id: a\nspec: {images: {a: 1G}}", 1, "has no 'initiators'"),
        ("service_type: iscsi\nservice_id: a\nspec: {iqn: 'iqn.a --op delete'}", 3, "an iSCSI name"),
        (EXPORT + "{filesystem: a}", 5, "has no 'clients'"),
        (EXPORT + "{filesystem: a, clients: ['a; b']}", 5, "addresses, networks"),
        (EXPORT + "{filesystem: a, clients: '*', path: '/a\";'}", 5, "without quotes"),
        ("service_type: mgr\nplacement: {hosts: ['h1:192.0.2.1']}", 2, "only a monitor"),
        ("service_type: mgr\nplacement: {host_pattern: {pattern: '(', pattern_type: regex}}", 2, "regular expression"),
        ("service_type: mon\nservice_id: a", 2, "takes no id"),
        ("service_type: mon\nplacement: {hosts: [h9]}", 2, "unknown host 'h9'"),
        ("service_type: mon\nplacement: {label: none}", 2, "has no monitor"),
        ("service_type: mgr\nplacement: {label: none}", 2, "has no manager"),
        ("service_type: mon\nplacement: {hosts: [h1], label: ceph}", 2, "remove one of them"),
        ("service_type: mon\nplacement:\n  hosts:\n  - h1:192.0.2.1=a", 4, "named after its host"),
        ("service_type: mgr\nplacement: {label: ceph, count_per_host: 2}", 2, "one daemon of a service"),
        ("service_type: osd\ndata_devices: {all: true}", 1, "has no placement"),
        (OSD, 1, "has no 'data_devices'"),
        (OSD + "data_devices: {all: 'false'}", 3, "chooses no disk"),
        (OSD + "data_devices: {limit: 1}", 3, "chooses no disk"),
        (OSD + "data_devices: {all: true, paths: [/dev/sdb]}", 3, "more disks than 'paths' names"),
        (OSD + "data_devices: {paths: [sdb]}", 3, "under /dev"),
        (OSD + "data_devices: {all: true, rotational: 0}", 3, "'rotational' cannot stand beside 'all'"),
        (ALL + "encrypted: 'true'\nmethod: raw", 4, "'encrypted' needs method: lvm"),
        (ALL + "spec: {osd_type: crimson}", 4, "'osd_type' other than classic"),
        (ALL + "spec: {data_directories: [/srv], osds_per_device: 2}", 4, "cannot stand beside 'osds_per_device'"),
        (ALL + "spec: {data_devices: {all: true}}", 3, "both here and at bad.yaml:4"),
        (OSDS, 1, "declared twice"),
        ("service_type: host\nhostname: a_b", 2, "letters, digits and hyphens"),
        ("service_type: host\nhostname: a\naddr: -oProxyCommand=x", 3, "an address or a name"),
        ("hosts:\n  h4: {address: 192.0.2.4, labels: [ceph], location: {rack: h1}}", 2, "'h1' is a rack for h4"),
        ("hosts:\n  h0: {address: 192.0.2.1, labels: [ceph]}", 2, "both listen on 192.0.2.1"),
    ],
)
def test_a_fault_is_refused_with_its_place_and_cure(tmp_path, text, line, words):
    with pytest.raises(InputError) as refused:
        site(tmp_path, bad=text).check()
    (fault,) = refused.value.faults
    assert words in str(fault)
    assert fault.cure
    assert fault.at == ("bad.yaml", line) or words in ("declared twice", "both listen on 192.0.2.1")


@pytest.mark.parametrize(
    "text",
    [
        "service_type: osd\nservice_id: a\nhost_pattern: 'h*'\ndata_devices: {all: true, limit: 2}",
        "service_type: osd\nservice_id: a\nplacement: {host_pattern: 'h*'}\ndata_devices: {all: 'true', limit: 2}",
        "service_type: osd\nservice_name: osd.a\nplacement: {hosts: [h1, {hostname: h2}, h3]}\nstatus: {running: 3}\n"
        "spec: {data_devices: {all: true, limit: 2}, filter_logic: AND, objectstore: bluestore, encrypted: 'false'}",
    ],
)
def test_each_layout_of_an_osd_spec_means_the_same(tmp_path, text):
    osds = World(tmp_path, osds=text).wanted.osds
    found = {host: [(spec.name, spec.data_devices.limit) for spec in specs] for host, specs in osds.items()}
    assert found == {host: [("osd.a", 2)] for host in ("h1", "h2", "h3")}


def test_a_host_document_declares_a_host(tmp_path):
    text = "service_type: host\nhostname: n1\naddr: 192.0.2.9\nlabels: _admin\nlocation: {rack: r1}"
    wanted = World(tmp_path, more=text).wanted
    assert (wanted.hosts["n1"].address, wanted.hosts["n1"].location) == ("192.0.2.9", {"rack": "r1"})
    assert wanted.is_admin("n1")


def test_unplaced_monitors_are_one_or_three_and_stay_where_they_are(tmp_path):
    world = World(tmp_path)
    world.declare(more="hosts: {a0: {address: 192.0.2.9, labels: [ceph]}}")
    assert (world.wanted.mons, world.wanted.mgrs) == (["h1", "h2", "h3"], ["h1", "h2"])
    world.declare(osds=OSDS.replace("label: ceph", "hosts: [h2, h3]"))
    assert (world.wanted.mons, world.wanted.mgrs) == (["h2"], ["h2"])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"osds": OSDS.replace("label: ceph", "hosts: [h1]")}, "1 of the 3 hosts"),
        ({"more": "service_type: mon\nplacement: {count: 2}"}, "two monitors"),
        ({"more": "ceph: {pools: {a: {}}}"}, "has no application"),
        ({"more": "ceph: {pools: {a: {application: rbd, erasure: {k: 4, m: 2}}}}"}, "needs OSDs in 6"),
        ({"osds": OSDS + "extra_container_args: [x]"}, "runs from packages"),
    ],
)
def test_what_is_doubtful_gets_a_warning(tmp_path, files, words):
    (warning,) = site(tmp_path, **files).check()
    assert words in warning


def test_others_can_link_to_the_cluster(tmp_path):
    cluster = site(tmp_path, more="ceph: {public_network: 192.0.2.0/24, clients: {a-b: {caps: {mon: allow r}}}}")
    assert cluster.render()["site"]["ceph"]["fsid"] == {"pending": "commit"}
    cluster.commit()
    view, clear = cluster.get("ceph"), cluster.get("ceph.clients", reveal=True)["a-b"]
    assert list(view) == ["fsid", "mon_hosts", "conf", "clients"]
    assert (view["mon_hosts"], view["clients"]) == (["192.0.2.1", "192.0.2.2", "192.0.2.3"], "<secret>")
    assert f"fsid = {view['fsid']}\nmon_host = 192.0.2.1,192.0.2.2,192.0.2.3\n" in view["conf"]
    assert clear["keyring"] == f"[client.a-b]\n\tkey = {clear['key']}\n"
    assert cluster.check(secrets=False) == []

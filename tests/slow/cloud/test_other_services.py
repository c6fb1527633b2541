import pytest

from moorage import InputError
from moorage.cloud import Conflict, Failed, NotFound
from tests.lab.cloud.support import OWN_CLOUD, PREFIX, clear, lifecycle, nameless_lifecycle

TEMPLATE = """\
heat_template_version: 2018-08-31
parameters:
  word: {type: string}
  count: {type: number, default: 1}
  loud: {type: boolean, default: false}
  password: {type: string, hidden: true, default: x}
resources:
  value: {type: "OS::Heat::Value", properties: {value: {get_param: word}}}
outputs:
  said: {value: {get_attr: [value, value]}}
"""


@pytest.fixture(scope="module", autouse=True)
def more(lab_for_the_run):
    if not OWN_CLOUD:
        lab_for_the_run.release = "current"
        lab_for_the_run.up(more=True)


@pytest.fixture
def offered(cloud, admin):
    """Call it with a service and its collections, which are cleared after the test."""
    wanted = []

    def need(service, *kinds):
        if OWN_CLOUD and not cloud.offers(service):
            pytest.skip(f"the cloud does not offer {service}")
        wanted.extend(kinds)

    yield need
    for client in (cloud, admin):
        clear(client, [kind for kind in wanted if client is admin or kind != "nodes"])


def test_stacks(cloud, offered, name, tmp_path):
    offered("orchestration", "stacks")
    (file := tmp_path / "stack.yaml").write_text(TEMPLATE)
    parameters = {"word": "one", "count": 2, "loud": True}
    stack = lifecycle(cloud.stacks, name, {"template": file, "parameters": parameters}, {"parameters": {"word": "two"}})
    assert (stack.status, stack.outputs, stack.parameters["count"]) == ("UPDATE_COMPLETE", {"said": "two"}, "2")

    cloud.stacks.create(name, template=file, parameters={"word": "one"}, tags=["a", "b"])
    file.write_text(TEMPLATE + "  text: {value: {get_file: note.txt}}\n")
    fields = {"template": file, "files": {"note.txt": "noted"}, "tags": ["a", "b"]}
    assert cloud.stacks.ensure(name, **fields).resource.outputs == {"said": "one", "text": "noted"}
    assert not cloud.stacks.ensure(name, **fields).changed
    hidden = cloud.stacks.ensure(name, parameters={"password": "hush"})
    assert hidden.changed and "hush" not in repr(hidden)


def test_a_stack_that_fails_is_removed(cloud, offered, name):
    offered("orchestration", "stacks")
    broken = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
    with pytest.raises(Failed, match="CREATE_FAILED: Resource CREATE failed"):
        cloud.stacks.create(name, template={"heat_template_version": "2018-08-31", "resources": {"broken": broken}})
    assert cloud.stacks.find(name) is None


def test_nodes(admin, offered, name):
    offered("baremetal", "nodes")
    first = {"driver": "fake-hardware", "driver_info": {"ipmi_port": "623"}, "properties": {"cpus": 2}}
    then = {"driver_info": {"ipmi_username": "u"}, "properties": {"cpus": None}, "description": "d"}
    node = lifecycle(admin.nodes, name, first, then)
    assert (node.driver_info, node.properties) == ({"ipmi_port": "623", "ipmi_username": "u"}, {})

    secret = {"driver": "fake-hardware", "driver_info": {"ipmi_password": "hush"}}
    assert "hush" not in repr(admin.nodes.ensure(name, dry_run=True, **secret))
    admin.nodes.create(name, **secret)
    again = admin.nodes.ensure(name, **secret)
    assert again.changed and "hush" not in repr(again)
    assert again.resource.driver_info == {"ipmi_password": "******"}
    assert admin.nodes.provision(name, "active").diff["status"] == ("enroll", "active")
    assert not admin.nodes.provision(name, "active").changed
    assert admin.nodes.provision(name, "available").resource.status == "available"
    admin.nodes.stop(name)
    assert [admin.nodes.start(name).changed for _ in range(2)] == [True, False]
    assert admin.nodes.stop(name).resource.power == "power off"
    assert admin.nodes.update(name, maintenance=True).maintenance


def test_node_ports(admin, offered, name):
    offered("baremetal", "nodes")
    node, ports = admin.nodes.create(name, driver="fake-hardware"), admin.node_ports
    link = {"switch_id": "02:00:5e:00:53:ff", "port_id": "Gi0/1"}
    first = {"node": name, "physical_network": "rack1", "local_link": link, "extra": {"a": 1, "b": 2}}
    then = {"pxe": False, "physical_network": "", "local_link": {"port_id": "Gi0/2"}, "extra": {"a": None}}
    port = nameless_lifecycle(ports, {"mac": "02-00-5E-00-53-01"}, first, then)
    assert (port.mac, port.node_id, port.pxe, port.physical_network) == ("02:00:5e:00:53:01", node.id, False, None)
    assert (port.local_link, port.extra) == (link | {"port_id": "Gi0/2"}, {"b": 2})

    port = ports.update(ports.create(node=node, mac=port.mac).mac.upper(), mac="02:00:5e:00:53:02")
    second = admin.nodes.create(f"{name}-2", driver="fake-hardware")
    with pytest.raises(InputError, match=f"has node_id {node.id}, which cannot be changed"):
        ports.ensure(mac=port.mac, node=second)
    assert (ports.list(node=name), ports.list(node=second)) == ([port], [])
    assert admin.nodes.delete(name, dry_run=True).diff == {"ports": ((port.mac,), ())}
    admin.nodes.delete(name)
    assert ports.find(port.mac) is None


def test_shares(cloud, offered, name):
    offered("shared-file-system", "shares")
    then = {"size": 2, "description": "d", "metadata": {"k": "v"}}
    assert lifecycle(cloud.shares, name, {"protocol": "nfs", "size": 1}, then).size == 2
    cloud.shares.create(name, protocol="nfs", size=1)
    assert cloud.shares.export_paths(name)
    assert [cloud.shares.allow(name, "10.0.0.0/8", read_only=only).changed for only in (True, True, False)] == [
        True,
        False,
        True,
    ]
    assert [cloud.shares.deny(name, "10.0.0.0/8").changed for _ in range(2)] == [True, False]


def test_dns(cloud, offered):
    offered("dns", "dns_zones")
    domain = f"{PREFIX}.example.org"
    zone = lifecycle(cloud.dns_zones, domain, {"email": "a@example.org"}, {"ttl": 600, "description": "d"})
    assert (zone.name, zone.status, zone.ttl) == (f"{domain}.", "ACTIVE", 600)

    cloud.dns_zones.create(domain, email="a@example.org")
    fields = {"zone": domain, "type": "a", "records": ["192.0.2.1"]}
    record = lifecycle(cloud.dns_records, f"www.{domain}", fields, {"records": ["192.0.2.2", "192.0.2.3"]})
    assert (record.type, sorted(record.records)) == ("A", ["192.0.2.2", "192.0.2.3"])
    assert [cloud.dns_records.ensure(name, **fields).resource.name for name in ("db", "@")] == [
        f"db.{domain}.",
        f"{domain}.",
    ]


def test_load_balancers(cloud, offered, routed, name):
    offered("load-balancer", "load_balancers")
    balancer = lifecycle(cloud.load_balancers, name, {"subnet": routed.subnet.name}, {"description": "d"})
    assert balancer.status == "ACTIVE" and balancer.address
    cloud.load_balancers.create(name, subnet=routed.subnet)
    listening = {"load_balancer": name, "protocol": "tcp", "port": 80}
    assert lifecycle(cloud.listeners, name, listening, {"description": "d"}).port == 80
    cloud.listeners.create(name, **listening)
    first = {"listener": name, "protocol": "tcp", "members": [{"address": "10.77.0.8", "port": 80}]}
    then = {"algorithm": "source_ip", "members": [{"address": "10.77.0.9", "port": 81, "weight": 2}]}
    assert [(m.address, m.port, m.weight) for m in lifecycle(cloud.pools, name, first, then).members] == [
        ("10.77.0.9", 81, 2)
    ]
    assert cloud.load_balancers.delete(name).changed and cloud.listeners.find(name) is None


def test_health_monitors_and_tags(cloud, offered, routed, name):
    offered("load-balancer", "load_balancers")
    for collection, fields in (
        (cloud.load_balancers, {"subnet": routed.subnet}),
        (cloud.listeners, {"load_balancer": name, "protocol": "http", "port": 80}),
        (cloud.pools, {"listener": name, "protocol": "http"}),
    ):
        assert collection.create(name, **fields, tags=["b", "a"]).tags == ("a", "b")
        assert collection.update(name, tags=[]).tags == ()
    then = {"delay": 20, "reply_timeout": 7, "url_path": "/up", "http_method": "head", "expected_codes": "200-204"}
    then |= {"max_retries_down": 2, "enabled": False, "tags": ["a"]}
    monitor = lifecycle(cloud.health_monitors, name, {"pool": name, "type": "http"}, then)
    assert (monitor.status, monitor.reply_timeout, monitor.http_method) == ("ACTIVE", 7, "HEAD")

    monitor = cloud.health_monitors.create(name, pool=name, type="tcp", delay=2)
    assert (monitor.reply_timeout, monitor.max_retries, cloud.pools.get(name).health_monitor_id) == (2, 3, monitor.id)
    with pytest.raises(Conflict, match="already has a health monitor"):
        cloud.health_monitors.create(f"{name}-2", pool=name, type="tcp")
    for collection in (cloud.pools, cloud.load_balancers):
        assert collection.delete(name, dry_run=True).diff["health_monitors"] == ((name,), ())
    cloud.pools.delete(name)
    assert cloud.health_monitors.find(name) is None


def test_clusters(cloud, offered, name):
    offered("container-infra", "clusters", "cluster_templates")
    cloud.images.create(name, file=__file__, properties={"os_distro": "fedora-coreos"})
    flavors = [flavor.name for flavor in cloud.flavors.list()]
    first = {
        "engine": "kubernetes",
        "image": name,
        "external_network": cloud.floating_ips.pools()[0],
        "flavor": flavors[0],
        "master_flavor": flavors[0],
    }
    assert (
        lifecycle(cloud.cluster_templates, name, first, {"flavor": flavors[1]}).flavor_id
        == cloud.flavors.get(flavors[1]).id
    )
    with pytest.raises(InputError, match="needs engine, image"):
        cloud.cluster_templates.create(name)
    cloud.cluster_templates.create(name, **first)
    cluster = lifecycle(cloud.clusters, name, {"template": name, "nodes": 1}, {"nodes": 2})
    assert (cluster.status, cluster.nodes, cluster.masters) == ("UPDATE_COMPLETE", 2, 1)


def test_databases_can_be_read(cloud, offered):
    offered("database")
    collection = cloud.databases
    assert collection.list(name="absent") == [] and collection.find("0" * 32) is None
    with pytest.raises(NotFound):
        collection.get("absent")

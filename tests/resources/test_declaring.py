"""Bad input, which is refused with its line before anything is made, and modules."""

import pytest

from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.declared.shapes import declarable, shape_of
from tests.resources.support import declare, step, steps

BY_CHECK = [
    ("netwroks: {a: {}}", 4, "unknown key 'netwroks' in the resources of shop; did you mean 'networks'?"),
    ("limits: {a: {}}", 4, "limits cannot be made"),
    ("networks:\n  a:\n    mut: 9", 6, "a network has no field 'mut'; did you mean 'mtu'?"),
    ("subnets: {a: {network_id: x}}", 4, "a subnet has no field 'network_id'; give network"),
    ("networks: {a: {admin_state_up: true}}", 4, "has no field 'admin_state_up'; give enabled"),
    ("subnets: {a: {enable_dhcp: true}}", 4, "has no field 'enable_dhcp'; give dhcp"),
    ("routers: {a: {enable_snat: false}}", 4, "has no field 'enable_snat'; give snat"),
    ("volumes: {a: {volume_type: ssd}}", 4, "has no field 'volume_type'; give type"),
    ("instances: {a: {}}", 4, "did you mean 'servers'?"),
    ("openstack_networking_secgroup_v2: {a: {}}", 4, "did you mean 'security_groups'?"),
    ("openstack_networking_floatingip_v2: {a: {}}", 4, "did you mean 'floating_ips'?"),
    ("openstack_dns_zone_v2: {a: {}}", 4, "did you mean 'dns_zones'?"),
    ("subnets: {a: {network: [x, y]}}", 4, "the subnet's 'network' is not valid; give one name"),
    ("subnets:\n  a:\n    cidr: 10.0.0/8", 6, "the subnet's 'cidr' is not valid; give a network such as"),
    ("subnets: {a: {routes: [{destination: x, nxthop: y}]}}", 4, "have no 'nxthop'; did you mean 'nexthop'?"),
    (
        "subnets:\n  a: {network: n, cidr: 10.9.1.0/24}\n  b: {network: n, cidr: 10.9.0.0/16}",
        5,
        "subnet 'a' (10.9.1.0/24) overlaps subnet 'b' (10.9.0.0/16), on the same network",
    ),
    (
        "subnets:\n  a: {network: m, cidr: 10.9.1.0/24}\n  b: {network: n, cidr: 10.9.1.0/24}\n"
        "routers: {edge: {subnets: [a, b]}}",
        6,
        "and both are on router 'edge'",
    ),
    (
        "subnets: {a: {network: n, cidr: 10.9.1.0/24, gateway_ip: 10.9.2.1}}\nrouters: {edge: {subnets: [a]}}",
        4,
        "10.9.2.1 is not an address of subnet 'a' (10.9.1.0/24), so router 'edge' cannot take it",
    ),
    (
        "subnets: {a: {network: n, cidr: 10.9.1.0/24, allocation_pools: [{start: 10.9.1.9, end: 10.9.2.9}]}}",
        4,
        "10.9.2.9 in 'allocation_pools' is not an address of subnet 'a'",
    ),
    ("volumes:\n  a:\n  size: {}", 5, "volume 'a' is empty"),
    ("volumes:\n  a:\n    size:", 6, "'size' in volume 'a' is empty"),
    ("volumes:", 4, "'volumes' in the resources of shop is empty"),
    ("volumes: [a]", 4, "must be a mapping"),
    ("volumes: {a: 10}", 4, "volume 'a' must be a mapping"),
    (
        "security_groups:\n  a:\n    rules:\n    - protocol: tcp\n      port:",
        6,
        "'rules' in security group 'a' is empty",
    ),
    ("volumes:\n  a: {source_volume: b}\n  b: {source_volume: a}", 5, "volumes.a -> volumes.b -> volumes.a; break it"),
    ('networks: {a: {description: "{{ self.networks.a.id }}"}}', 4, "in a circle: networks.a -> networks.a"),
    ('networks: {a: {}}\nports: {b: {name: "{{ self.networks.b.id }}"}}', 5, "shop.networks has no 'b'"),
    ('networks: {a: {}}\nports: {b: {name: "{{ shop.networks.a.idd }}"}}', 5, "no field 'idd'; did you mean 'id'?"),
    ('networks: {a: {mtu: "{{ nobody.mtu }}"}}', 4, "shop.networks.a.mtu: there is no component 'nobody'"),
    ('networks: {a: {mtu: "{{ site.name }}"}}', 4, "the network's 'mtu' is not valid; give a whole number"),
    ('networks: {a: {mtu: "{{ none }}"}}', 4, "the link in 'mtu' of network 'a' gives no value"),
    ("networks:\n  a: {}\n  b: {name: a}", 6, "shop.networks.b is the same network as shop.networks.a, at site.yaml:5"),
    ("users: {a: {password: hunter2}}", 4, "the password of user 'a' would be stored as plain text"),
    ("networks: {a: {}}\nkeep: [network.a]", 5, "'keep' names 'network.a', which is not declared here; did you mean"),
    ("networks: {a: {}}\ntake_over: networks", 5, "must be true, or a list of collections and resources"),
    ("after: [keystone]", 4, "shop comes after 'keystone', and there is no such component"),
    ("after: [shop]", 4, "'after' forms a cycle: shop -> shop"),
    (
        "security_groups: {a: {rules: []}}\nsecurity_group_rules: {b: {security_group: a, protocol: tcp}}",
        5,
        "security_groups.a lists all its rules itself",
    ),
]
BY_PLAN = [
    ("networks: {front: {}}\nsubnets:\n  a:\n    cidr: 10.0.0.0/24\n    network: frnt", 8, "did you mean 'front'?"),
    ("networks: {a: {}}\nsubnets: {a: {network: a}}", 5, "shop.subnets.a: a subnet needs cidr"),
    ("networks: {a: {}}\nsecurity_groups: {a: {rules: [{prot: tcp}]}}", 5, "'prot' cannot be given"),
    ("networks: {a: {}}\ndns_zones: {a.example: {email: a@a.example}}", 5, "does not offer the dns service"),
    ("networks: {a: {}}\nkeypairs: {a: {}}", 5, "a key pair with no public_key has a secret that would be lost"),
    ("volumes:\n  a: {size: 60}\n  b: {size: 60}", 6, "needs 120 of block-storage.gigabytes, and 100 can be had"),
    ('networks: {a: {}}\nports: {b: {network: frnt, name: "{{ self.networks.a.id }}"}}', 5, "has no network 'frnt'"),
]


@pytest.mark.parametrize(("body", "line", "words"), BY_CHECK)
def test_check_refuses(site, fake, body, line, words):
    faults = declare(site, body).faults()
    assert any(it.startswith(f"site.yaml:{line}: ") and words in it for it in faults), faults
    assert fake.requests == []


@pytest.mark.parametrize(("body", "line", "words"), BY_PLAN)
def test_apply_refuses_before_anything_is_made(site, fake, body, line, words):
    fake.limits["gigabytes"] = 100
    (fault,) = declare(site, body).faults("apply")
    assert fault.startswith(f"site.yaml:{line}: ") and words in fault
    assert fake.writes == []


@pytest.mark.parametrize(
    ("cloud", "method", "words"),
    [
        ("hree", "plan", "there is no cloud 'hree'"),
        ("{region_name: x}", "check", "or a cloud's settings with their 'auth'"),
        ("{auth: {password: hunter2}}", "check", "'password' would be stored as plain text"),
        ('"{{ 1 }}"', "plan", "gives neither a name nor a cloud's settings"),
    ],
)
def test_a_wrong_cloud_is_refused(site, cloud, method, words):
    (fault,) = declare(site, "networks: {a: {}}", cloud=cloud).faults(method)
    assert fault.startswith("site.yaml:3: ") and words in fault


def test_a_misspelt_record_is_refused_while_it_is_pending(site):
    app = """
    components: {app: {settings: {disk: {default: ""}}}}
    values: [{link: {app.disk: "{{ shop.volumes.ordres.id | upper }}"}}]
    """
    assert declare(site, "volumes: {orders: {size: 1}}", app).faults() == [
        "site.yaml:7: shop.volumes has no 'ordres'; did you mean 'orders'?"
    ]


def test_a_circle_through_two_components_is_refused(site):
    other = '  more: {cloud: here, networks: {b: {description: "{{ shop.networks.a.id }}"}}}'
    declare(site, 'networks: {a: {description: "{{ more.networks.b.id }}"}}')
    (fault,) = site.write(site.read("site.yaml") + other).faults()
    assert "in a circle: more.networks.b -> shop.networks.a -> more.networks.b" in fault


def test_a_component_of_the_same_name_is_refused(site):
    (fault,) = declare(site, "networks: {a: {}}", "components: {shop: {}}").faults()
    assert "the name 'shop' is taken" in fault


def test_a_delete_may_make_the_room_in_a_quota(site, fake):
    fake.limits["gigabytes"] = 100
    declare(site, "volumes: {a: {size: 60}}").converge()
    declare(site, "volumes: {b: {size: 60}}")
    assert step(site.apply(), "volumes.b")["reason"].startswith("waits for deletes to make room")
    assert site.converge(allow_destroy=True) == ["shop.volumes.a", "shop.volumes.b"]


def test_a_scalar_keeps_the_form_that_was_typed(site, fake):
    declare(site, "volumes: {2024: {size: 1, metadata: {release: 1.10, mode: 0644, on: yes}}}").converge()
    metadata = fake.named("volumes", "2024")["metadata"]
    assert metadata.items() >= {"release": "1.10", "mode": "0644", "on": "yes"}.items()


def test_a_module_has_resources_and_can_be_used_twice(site, fake):
    module = """
    settings:
      cloud: {type: string, default: here}
      cidr: {type: string}
    resources:
      <module>_net:
        cloud: "{{ <module>.cloud }}"
        networks: {own: {name: <module>}}
        subnets: {own: {name: <module>, network: own, cidr: "{{ <module>.cidr }}"}}
    """
    site.write(module, "modules/net.yaml").write("""
    components:
      red: {use: modules/net.yaml}
      blue:
        use: modules/net.yaml
        resources: {blue_net: {networks: {own: {mtu: 1400}}}}
    values: [{set: {red.cidr: 10.1.0.0/24, blue.cidr: 10.2.0.0/24}}]
    """)
    assert len(steps(site.plan(components=["red"]))) == 2
    assert len(site.converge()) == 4
    assert (fake.named("networks", "blue")["mtu"], fake.named("subnets", "blue")["cidr"]) == (1400, "10.2.0.0/24")
    site.edit("{blue_net:", "{blue_nte:")
    assert site.faults() == ["site.yaml:5: the module has no resources named 'blue_nte'; did you mean 'blue_net'?"]


@pytest.mark.parametrize("collection", declarable())
def test_each_declaration_names_what_exists(collection):
    shape = shape_of(collection)
    api = shape.api
    assert {*shape.refers.values(), api.served_by, api.inside} - {""} <= COLLECTIONS.keys()
    given = {path.partition(".")[0] for path in shape.refers} | shape.files | {api.secret_without} - {""}
    assert given <= shape.fields
    assert {*api.guarded, *api.quotas.values()} - {""} <= set(api.record.__struct_fields__)
    assert "id" in shape.shown


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("{protocol: tcp, port_range_min: 443}", "'port_range_min' cannot be given"),
        ("{protocol: tcp, port: 70000}", "is not a range of ports"),
        ("{protocol: tcp, direction: in}", "'direction' is not valid"),
        ("{protocol: tpc, port: 22}", "there is no protocol 'tpc'"),
        ("{protocol: 443}", "there is no protocol '443'; give tcp, udp"),
        ("{remote_cidr: banana}", "'remote_cidr' is not valid"),
        ("{remote_cidr: 10.9.0.0/24, remote_group: web}", "both remote_cidr and remote_group"),
    ],
)
def test_check_refuses_a_bad_rule_in_a_group(box, rule, words):
    box.write(f"resources:\n  shop:\n    cloud: any\n    security_groups: {{web: {{rules: [{rule}]}}}}")
    (fault,) = box.faults()
    assert fault.startswith("site.yaml:4: ") and words in fault


def test_check_refuses_a_subnet_without_a_prefix_length(box):
    box.write("resources: {shop: {cloud: any, subnets: {a: {network: a, cidr: 10.9.1.0}}}}")
    assert "with its prefix length" in box.faults()[0]


def test_subnets_that_do_not_meet_may_overlap_and_have_a_gateway_elsewhere(site):
    body = """subnets:
  a: {network: m, cidr: 10.9.1.0/24, gateway_ip: 10.9.2.1}
  b: {network: n, cidr: 10.9.1.0/24, allocation_pools: [{start: 10.9.1.9, end: 10.9.1.99}]}
  c: {network: n, cidr: 'fd00::/64'}
routers: {edge: {subnets: [b, c]}}"""
    assert declare(site, body).check() == []

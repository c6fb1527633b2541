"""`resources:` and `import cloud` on the real cloud, with all its services."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml

from lab.cloudlab.fakes import FaultProxy
from moorage.cloud.declared.shapes import declarable
from tests.lab.cloud.support import ROOT, disk_image, run
from tests.machines.live import glue  # noqa: F401
from tests.resources.live import SERVICES, TENANT, everything, project, site  # noqa: F401
from tests.resources.support import step, steps
from tests.support import Sandbox

# ruff: noqa: F811

ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
MACHINES = """\
      node: {zone: shop.example, type: A, records: ["{{ hosts['web-1'].addresses.private }}"]}
machines:
  web:
    {cloud: lab-other, image: debian-12, flavor: tiny, network: front, security_groups: [web],
     lasting_volumes: {data: {size: 1}}}
"""
OWN_PROJECT = """
site: {name: own}
components:
  vault: {settings: {word: {type: string, generate: password}}}
resources:
  admin:
    cloud: lab-admin
    projects: {tenant: {}}
    users: {bob: {password: "{{ vault.word }}"}}
    grants: {bob: {role: member, user: bob, project: tenant}}
  tenant:
    after: [admin]
    cloud:
      auth: {auth_url: "URL", username: bob, password: "{{ vault.word }}", project_name: tenant,
             user_domain_id: default, project_domain_id: default}
machines:
  guest: {cloud: tenant, image: debian-12, flavor: tiny}
"""
REST = f"""
resources:
  admin:
    cloud: lab-admin
    domains: {{corp: {{}}}}
    projects: {{team: {{domain: corp, tags: [a]}}}}
    users: {{ann: {{domain: corp, default_project: team, password: "{{{{ vault.word }}}}"}}}}
    quotas: {{compute.cores: {{project: team, limit: 7}}, network.port: {{project: team, limit: 8}}}}
    groups: {{staff: {{domain: corp}}}}
    roles: {{auditor: {{}}}}
    grants: {{ann: {{role: auditor, user: ann, project: team}}}}
    services: {{oracle: {{type: divination}}}}
    endpoints: {{oracle: {{service: oracle, interface: public, region: RegionOne, url: "http://oracle.invalid"}}}}
    flavors: {{crumb: {{ram: 64, vcpus: 1, disk: 1, extra_specs: {{a: b}}}}}}
    volume_types: {{slow: {{extra_specs: {{a: b}}}}}}
    networks: {{theirs: {{project: team}}}}
    subnets: {{theirs: {{project: team, network: theirs, cidr: 10.9.3.0/24}}}}
    nodes: {{rack1: {{driver: fake-hardware, driver_info: {{ipmi_port: "623"}}}}}}
  shop:
    cloud: lab-other
    after: [admin]
    application_credentials: {{ci: {{secret: "{{{{ vault.word }}}}"}}}}
    keypairs: {{me: {{public_key: {KEY}}}}}
    server_groups: {{apart: {{policy: soft-anti-affinity}}}}
    networks: {{front: {{}}}}
    subnets: {{front: {{network: front, cidr: 10.9.1.0/24}}}}
    routers: {{edge: {{external_network: true, subnets: [front]}}}}
    security_groups: {{web: {{}}}}
    security_group_rules: {{https: {{security_group: web, protocol: tcp, port: 443}}}}
    images: {{base: {{file: disk.img, properties: {{os_distro: fedora-coreos}}}}}}
    volumes: {{data: {{size: 1}}, saved: {{image: base}}, copy: {{snapshot: first}}}}
    volume_snapshots: {{first: {{volume: saved}}}}
    volume_backups: {{nightly: {{volume: copy}}}}
    servers:
      app: {{image: base, flavor: crumb, keypair: me, server_group: apart, networks: [front], security_groups: [web],
            volumes: [data], public_ip: false}}
      edge: {{image: base, flavor: tiny, networks: [front], public_ip: door}}
    floating_ips: {{door: {{}}}}
    containers: {{assets: {{public: true}}}}
    objects: {{assets/hello.txt: {{data: hello}}}}
    stacks: {{note: {{template: heat/note.yaml, parameters: {{word: one}}}}}}
    shares: {{home: {{protocol: NFS, size: 1}}}}
    cluster_templates: {{small: {{engine: kubernetes, image: base, external_network: public, flavor: tiny,
                                master_flavor: tiny}}}}
    clusters: {{k8s: {{template: small, nodes: 1}}}}
components:
  vault: {{settings: {{word: {{type: string, secret: true, generate: password}}}}}}
"""
EXTRAS = """
resources:
  admin:
    cloud: lab-admin
    projects: {guests: {}}
    flavors: {own: {ram: 64, vcpus: 1, disk: 1, public: false}}
    flavor_access: {own: {flavor: own, target_project: guests}}
    volume_types: {own: {public: false}}
    volume_type_access: {own: {volume_type: own, target_project: guests}}
    aggregates: {fast: {hosts: [lab], metadata: {ssd: "yes"}}}
    images: {offered: {file: disk.img, visibility: shared}}
    image_members: {offered: {image: offered, target_project: guests}}
    qos_policies: {slow: {}}
    qos_rules: {limit: {qos_policy: slow, type: bandwidth_limit, max_kbps: 1000}}
    networks: {racks: {network_type: vlan, physical_network: lab, segmentation_id: 330, qos_policy: slow}}
    network_segments: {rack2: {network: racks, network_type: vlan, physical_network: rack2, segmentation_id: 331}}
    rbac_policies: {racks: {network: racks, target_project: guests}}
    nodes: {rack2: {driver: fake-hardware}}
    node_ports: {first: {node: rack2, mac: "02:00:5e:00:53:21"}}
  shop:
    cloud: lab-other
    address_scopes: {inner: {}}
    subnet_pools: {inner: {prefixes: [10.9.0.0/22], default_prefix_length: 24, address_scope: inner}}
    networks: {front: {tags: [a]}}
    subnets: {front: {network: front, subnet_pool: inner}}
    routers: {edge: {external_network: public, subnets: [front]}}
    ports: {parent: {network: front}, child: {network: front}, app: {network: front, dns_name: app}}
    trunks: {vlans: {port: parent, subports: [{port: child, segmentation_id: 7}]}}
    floating_ips: {door: {}}
    port_forwardings: {ssh: {floating_ip: door, external_port: 2222, port: app, internal_port: 22}}
"""
# The command takes seconds to start, so one process runs all its lines.
OPENSTACK = """
import shlex, sys
from openstackclient.shell import main
for line in sys.stdin.read().splitlines():
    if main(["--os-cloud", "lab-other", *shlex.split(line)]):
        sys.exit(line)
"""
BY_HAND = """
network create front
subnet create front --network front --subnet-range 10.9.1.0/24 --dns-nameserver 10.9.1.53
subnet create six --network front --ip-version 6 --subnet-range 2001:db8::/64 --ipv6-address-mode slaac
router create edge --external-gateway public
router add subnet edge front
security group create web --description "for {{ all }}"
security group create db
security group rule create web --protocol tcp --dst-port 8000:8080 --remote-ip 192.0.2.0/24
security group rule create web --protocol icmp --icmp-type 8 --remote-group db
security group rule create db --protocol tcp --dst-port 5432 --remote-group web --description postgres
keypair create me --public-key key.pub
server group create apart --policy anti-affinity
image create base --file disk.img --disk-format qcow2 --property os_distro=none --tag old
volume create orders --size 1 --property role=data
volume create saved --size 1
port create vip --network front --security-group web --fixed-ip subnet=front,ip-address=10.9.1.9
floating ip create public --port vip
server create app --image base --flavor tiny --network front --security-group db --key-name me --wait
server add volume app orders
volume snapshot create first --volume saved
container create assets
"""


@pytest.fixture(scope="module", autouse=True)
def more(cloud_lab):
    cloud_lab.release = "current"
    cloud_lab.up(more=True)


def test_these_tests_declare_every_collection():
    sites = map(yaml.safe_load, (REST, EXTRAS, TENANT + SERVICES))
    assert {name for each in sites for it in each["resources"].values() for name in it} >= set(declarable())


def test_what_needs_further_plug_ins_or_another_project(variants, site, project):
    variants("network-extras")
    site.write(EXTRAS).converge()
    assert site.plan()["steps"] == []
    site.edit("max_kbps: 1000", "max_kbps: 2000")
    project.port_forwardings.delete(project.port_forwardings.list()[0])
    assert sorted(site.converge()) == ["admin.qos_rules.limit", "shop.port_forwardings.ssh"]

    looking = Sandbox(site.path.with_name("looking"))
    result = looking.json("import", "cloud", "--cloud", "lab-other")
    assert (looking.json("plan")["steps"], result["notes"], sum(result["resources"].values())) == ([], [], 12)


def test_an_administrators_resources_and_those_of_every_service(site, admin):
    template = {"heat_template_version": "2018-08-31", "parameters": {"word": {"type": "string"}}}
    site.write(json.dumps(template), "heat/note.yaml").write(REST).converge()
    assert site.plan()["steps"] == []
    assert admin.networks.list(all_projects=True, name="theirs")[0].project_id == admin.projects.get("team").id
    assert admin.quotas.list(project=admin.projects.get("team"), name="compute.cores")[0].limit == 7
    site.edit("word: one", "word: two")
    site.edit("data: hello", "data: bye")
    assert sorted(site.converge()) == ["shop.objects.assets/hello.txt", "shop.stacks.note"]
    assert {it["state"] for it in site.destroy(allow_destroy=True)["steps"]} == {"changed"}
    assert (admin.domains.find("corp"), admin.flavors.find("crumb")) == (None, None)


def test_changes_replacements_and_refusals(site, project):
    site.write(TENANT + SERVICES).converge()
    assert project.dns_records.list(name="www.shop.example.")[0].records == (project.floating_ips.get("shop").address,)
    for old, new, words in (
        ("size: 1,", "size: 4000,", "the plan needs 3999 of block-storage.gigabytes"),
        ("external_network: public", "external_network: pubic", "has no network 'pubic'; did you mean 'public'?"),
    ):
        (fault,) = site.write((TENANT + SERVICES).replace(old, new)).faults("apply")
        assert words in fault

    site.write(TENANT + SERVICES)
    before = project.images.get("base").id
    for old, new in (("10.9.2.0/24", "10.9.3.0/24"), ("port: 80}", "port: 81}"), ("size: 1,", "size: 2,")):
        site.edit(old, new)
    disk_image(site.path / "disk.img", size="2M")
    replaced = [name for name, action, _ in steps(site.plan()) if action == "replace"]
    assert replaced == ["health_monitors.web", "images.base", "listeners.http", "pools.web", "subnets.back"]
    site.converge(allow_destroy=True)
    assert project.subnets.get("back").id in project.routers.get("edge").subnet_ids
    assert (project.listeners.get("http").port, len(project.pools.get("web").members)) == (81, 1)
    assert (project.volumes.get("orders").size, project.images.get("base").id != before) == (2, True)
    assert site.plan()["steps"] == []


class Killer(FaultProxy):
    """Lets each write take effect, and the first time kills the run before it gets the reply."""

    def __init__(self):
        super().__init__()
        self.process, self.killed_at = None, []

    def answer(self, request):
        response = super().answer(request)
        if request.method in ("GET", "HEAD") or request.path.endswith("/auth/tokens"):
            return response
        body = request.body.decode() if len(request.body) < 4096 and request.body.isascii() else ""
        named = re.findall(r'"(?:name|port_range_min|protocol)": ?"?([\w.]+)', body)
        sort = request.method, ID.sub("ID", request.path), *named
        if request.method == "DELETE" or "_router_interface" in request.path:
            sort = request.method, request.path, body
        if self.process and sort not in self.killed_at:
            self.killed_at.append(sort)
            self.process.kill()
        return response

    def finish(self, site, *words):
        """Run the command again and again, until it is left to end."""
        self.killed_at = []
        while True:
            command = site.command(*words, "--yes", "--parallel", "1")
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as self.process:
                said, _ = self.process.communicate(timeout=400)
            status, self.process = self.process.returncode, None
            if status != -9:
                assert status == 0, said
                return


def test_a_kill_at_each_write_leaves_no_duplicate_and_no_leak(site, project, monkeypatch):
    before = everything(project)
    site.write(TENANT + SERVICES)
    with Killer() as killer, monkeypatch.context() as patch:
        clouds = yaml.safe_load(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).read_text())
        clouds["clouds"]["lab-other"]["auth"]["auth_url"] = killer.auth_url
        patch.setenv("OS_CLIENT_CONFIG_FILE", str(site.write(json.dumps(clouds), "clouds.yaml").path / "clouds.yaml"))
        killer.finish(site, "apply")
        kills = [len(killer.killed_at)]
        made = Counter((kind, name) for kind, name, _ in everything(project) - before if kind != "ports" or name)
        assert [it for it, count in made.items() if count > 1 and it != ("dns_records", "shop.example.")] == []
        assert site.plan()["steps"] == []
        killer.finish(site, "destroy", "--allow-destroy")
        kills.append(len(killer.killed_at))
    print(f"killed {kills[0]} times in apply, and {kills[1]} times in destroy")
    assert min(kills) > 15
    assert everything(project) == before


def test_a_project_built_with_the_openstack_command_imports_to_an_empty_plan(site, project):
    python = Path(run(ROOT / "lab/cloud", "peers").stdout.strip()) / "python"
    site.write(KEY, "key.pub")
    done = subprocess.run(
        [python, "-c", OPENSTACK], input=BY_HAND.strip(), cwd=site.path, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr
    project.volumes.wait("orders")
    project.volume_snapshots.wait("first")
    # The lab's `openstack` has no plug-ins for these.
    project.load_balancers.create("web", subnet="front")
    project.listeners.create("http", load_balancer="web", protocol="HTTP", port=80)
    project.pools.create("web", listener="http", protocol="HTTP", members=[{"address": "10.9.1.9", "port": 80}])
    project.dns_zones.create("shop.example", email="ops@shop.example")
    project.dns_records.create("www", zone="shop.example", type="A", records=["192.0.2.1"])
    project.dns_records.create("www", zone="shop.example", type="TXT", records=['"hello"'])

    looking = Sandbox(site.path.with_name("looking"))
    result = looking.json("import", "cloud", "--cloud", "lab-other")
    site.json("import", "cloud", "--cloud", "lab-other", "--take-over")
    text = looking.read("lab_other.yaml")
    print(text)
    plan = looking.json("plan")
    # Taken over, it all goes with the site.
    assert {action for _, action, _ in steps(site.apply())} == {"take over"}
    assert (plan["steps"], result["notes"], sum(result["resources"].values())) == ([], [], 23)
    assert not ID.search(text)


def test_machines_wait_for_their_network_and_go_before_it(glue, site, project):
    site.write(TENANT + SERVICES + MACHINES)
    assert "shop.networks.front" in step(site.plan(), "server")["reason"]
    site.converge(timeout=600)
    server = project.servers.get("shop-web-1")
    assert ({it.network for it in server.addresses}, "web" in server.security_groups) == ({"front"}, True)
    assert project.dns_records.list(name="node.shop.example.")[0].records == (server.private_ip,)
    assert (len(server.volume_ids), site.apply()["steps"]) == (1, [])

    project.dns_records.delete(project.dns_records.list(name="www.shop.example.")[0])
    assert site.converge() == ["shop.dns_records.www"]


def test_a_machine_boots_in_a_project_that_the_same_apply_makes(glue, site, admin):
    url = next(it.value for it in admin.settings() if it.key == "auth.auth_url")
    site.write(OWN_PROJECT.replace("URL", url))
    assert step(site.plan(), "server")["state"] == "deferred"
    site.converge(timeout=600)
    (server,) = admin.servers.list(all_projects=True, name="own-guest-1")
    assert (server.project_id, site.apply()["steps"]) == (admin.projects.get("tenant").id, [])
    assert {it["state"] for it in site.destroy(allow_destroy=True)["steps"]} == {"changed"}
    assert (admin.servers.list(all_projects=True, name="own-guest-1"), admin.projects.find("tenant")) == ([], None)

"""Making and changing resources, against a fake at the wire."""

import json
import threading
import time

import pytest

from lab.cloudlab.fakes import after_effect, refuse
from tests.resources.support import SHOP, declare, step, steps

APP = """
components:
  app:
    settings:
      disk: {link: "{{ shop.volumes.orders.id }}"}
"""


def test_a_tenant_is_made_in_order_and_a_second_apply_writes_nothing(site, fake):
    declare(site, SHOP)
    plan = site.plan()
    assert not fake.writes
    assert [name for name, _, state in steps(plan) if state == "ready"] == [
        "networks.back",
        "networks.front",
        "security_groups.web",
        "volumes.orders",
    ]
    assert step(plan, "subnets.front")["diff"] == "+network: front\n+cidr: 10.9.1.0/24\n"
    assert (
        step(plan, "ports.vip")["reason"] == "waits for networks.front, security_groups.web, subnets.front and 1 more"
    )

    assert len(site.converge()) == 9
    assert fake.named("subnets", "front")["network_id"] == fake.named("networks", "front")["id"]
    paths = [it.path for it in fake.writes]
    plugged = max(at for at, path in enumerate(paths) if path.endswith("add_router_interface"))
    assert plugged < paths.index("/network/v2.0/floatingips")

    fake.requests.clear()
    revision = site.status()["revision"]
    again = site.apply()
    assert (again["steps"], again["revision"], fake.writes) == ([], revision, [])
    assert {it["state"] for it in site.status()["items"]} == {"ok"}


def test_records_are_pending_until_made_and_again_after_destroy(site, fake):
    declare(site, SHOP, APP)
    site.commit()
    assert site.render()["site"]["app"]["disk"] == {"pending": "shop.volumes.orders"}
    site.converge()
    assert site.get("app.disk") == fake.named("volumes", "orders")["id"]
    assert site.get("shop.subnets")["front"]["cidr"] == "10.9.1.0/24"

    # The stored records know nothing of the new volume.
    declare(site, SHOP + "  logs: {size: 1}\n", APP.replace("orders", "logs"))
    site.converge()
    assert site.get("app.disk") == fake.named("volumes", "logs")["id"]

    site.destroy(allow_destroy=True)
    assert site.render()["site"]["app"]["disk"] == {"pending": "shop.volumes.orders"}


def test_a_link_reads_a_record_of_its_own_collection(site, fake):
    body = """
    networks: {front: {}}
    subnets: {front: {network: front, cidr: 10.0.0.0/24}}
    ports:
      web: {network: front, allowed_addresses: ["{{ self.ports['v-ip'].fixed_ips[0].ip_address }}"]}
      v-ip: {network: front}
    """
    declare(site, body).converge()
    address = fake.named("ports", "v-ip")["fixed_ips"][0]["ip_address"]
    assert fake.named("ports", "web")["allowed_address_pairs"] == [{"ip_address": address}]
    assert site.plan()["steps"] == []


def test_groups_may_admit_each_other(site, fake):
    body = """
    security_groups:
      web: {rules: [{protocol: tcp, remote_group: db}, {protocol: icmp, remote_group: web}]}
      db: {rules: [{protocol: tcp, remote_group: web}, {direction: egress, protocol: tcp, remote_group: web}]}
    """
    declare(site, body).converge()
    web, db = (fake.named("security-groups", name)["id"] for name in ("web", "db"))
    rules = fake.held["security-group-rules"].values()
    pairs = sorted((it["security_group_id"], it["remote_group_id"]) for it in rules if it.get("remote_group_id"))
    assert pairs == sorted([(web, db), (web, web), (db, web), (db, web)])
    assert site.plan()["steps"] == []
    site.destroy()
    assert fake.inventory() == []


def test_drift_is_shown_with_the_old_value_and_repaired(site, fake):
    declare(site, SHOP).converge()
    back = fake.named("networks", "back")
    back |= {"mtu": 900, "name": "by-hand"}
    del fake.held["volumes"][fake.named("volumes", "orders")["id"]]
    plan = site.plan()
    assert step(plan, "networks.back")["diff"] == "-name: by-hand\n+name: back\n-mtu: 900\n+mtu: 1400\n"
    assert step(plan, "volumes.orders")["summary"] == "anew, as it has vanished"
    assert sorted(site.converge()) == ["shop.networks.back", "shop.volumes.orders"]
    assert (back["name"], back["mtu"], fake.named("volumes", "orders")["size"]) == ("back", 1400, 10)


def test_a_diff_names_what_is_yet_to_be_made(site, fake):
    declare(site, SHOP).converge()
    site.edit("[front, back]", "[front, back, more]")
    site.edit("    subnets:\n", "    subnets:\n      more: {network: back, cidr: 10.9.3.0/24}\n")
    plan = site.plan()
    assert step(plan, "routers.edge")["diff"] == "+subnets: more (new)\n"
    assert site.plan()["hash"] == plan["hash"]
    assert site.converge() == ["shop.subnets.more", "shop.routers.edge"]


def test_a_replacement_says_so_needs_a_grant_and_takes_its_users_first(site, fake):
    body = """
    networks: {front: {segmentation_id: 1}}
    subnets: {front: {network: front, cidr: 10.9.1.0/24}}
    routers: {edge: {subnets: [front]}}
    """
    declare(site, body).converge()
    old = fake.named("networks", "front")["id"]
    site.edit("segmentation_id: 1", "segmentation_id: 2")
    plan = site.plan()
    assert steps(plan) == [
        ("networks.front", "replace", "blocked"),
        ("routers.edge", "update", "blocked"),
        ("subnets.front", "replace", "blocked"),
    ]
    assert step(plan, "networks.front")["summary"] == "as its segmentation_id cannot be changed"
    assert step(plan, "subnets.front")["diff"].startswith("-network: front\n+network: front (new)\n")
    fake.requests.clear()
    site.apply()
    assert not fake.writes

    site.converge(allow_destroy=True)
    assert fake.named("subnets", "front")["network_id"] == fake.named("networks", "front")["id"] != old
    assert site.plan()["steps"] == []


def test_a_volume_grows_and_never_shrinks(site, fake):
    declare(site, "volumes: {orders: {size: 10}}").converge()
    declare(site, "volumes: {orders: {size: 20}}").converge()
    assert fake.named("volumes", "orders")["size"] == 20
    declare(site, "volumes: {orders: {size: 2}}")
    (fault,) = site.faults("apply", allow_destroy=True)
    assert fault.startswith("site.yaml:4: shop.volumes.orders: volume 'orders' has 20 GiB, and cannot shrink to 2")


def test_taking_a_rule_away_needs_a_grant_and_adding_one_does_not(site, fake):
    declare(site, SHOP).converge()
    site.edit("port: 443}", "port: 443}, {protocol: tcp, port: 80}")
    assert site.converge() == ["shop.security_groups.web"]
    site.edit("port: 443", "port: 442")
    change = step(site.apply(), "security_groups.web")
    assert change["reason"] == "needs --allow-destroy shop.security_groups.web"
    assert (
        "-rules: {direction: ingress, ethertype: IPv4, protocol: tcp, port_min: 443, port_max: 443}\n" in change["diff"]
    )
    site.converge(allow_destroy=["shop.security_groups.web"])
    assert {it.get("port_range_min") for it in fake.held["security-group-rules"].values()} == {None, 80, 442}


def test_independent_resources_are_made_at_once_within_the_clouds_concurrency(site, fake):
    clouds = json.loads(site.read("clouds.yaml"))
    clouds["clouds"]["here"]["network_concurrency"] = 3
    site.write(json.dumps(clouds), "clouds.yaml")
    together = threading.Barrier(3, timeout=20)
    inside, counts = set(), []

    def meet(request, forward):
        inside.add(request.body)
        counts.append(len(inside))
        together.wait()
        time.sleep(0.05)
        inside.remove(request.body)
        return forward(request)

    fake.inject("POST", "/networks$", meet, times=9)
    declare(site, "networks:\n" + "".join(f"  n{number}: {{}}\n" for number in range(9)))
    assert len(site.converge()) == 9
    assert max(counts) == 3


def test_an_unchanged_plan_makes_as_many_requests_for_many_as_for_few(site, fake):
    def requests_for(count):
        kinds = {
            "networks": "{}",
            "subnets": "{network: xN, cidr: 10.N.0.0/24}",
            "routers": "{external_network: public, subnets: [xN]}",
            "security_groups": "{rules: [{protocol: tcp, remote_group: x0}]}",
            "ports": "{network: xN, security_groups: [xN]}",
            "floating_ips": "{port: xN}",
            "volumes": "{size: 1}",
        }
        entries = (
            f"{kind}:\n" + "".join(f"  xN: {fields}\n".replace("N", str(number)) for number in range(count))
            for kind, fields in kinds.items()
        )
        declare(site, "".join(entries)).converge()
        fake.requests.clear()
        assert site.plan()["steps"] == []
        return len(fake.requests)

    assert requests_for(1) == requests_for(6)


def test_a_failure_stops_only_what_needs_it(site, fake):
    fake.inject("POST", "/security-groups$", refuse(400, "no groups today"))
    result = declare(site, SHOP).apply()
    assert "no groups today" in step(result, "security_groups.web")["reason"]
    assert [it for it in steps(result) if it[2] != "changed"] == [
        ("floating_ips.shop", "create", "deferred"),
        ("ports.vip", "create", "deferred"),
        ("security_groups.web", "create", "failed"),
    ]
    assert len(site.converge(failed=True)) == 3


def test_a_lost_reply_makes_no_duplicate(site, fake):
    fake.inject("POST", "/volumes$", after_effect(None))
    declare(site, "volumes: {orders: {size: 1}}").converge()
    assert fake.inventory() == [("volumes", "orders")]


def test_the_run_waits_for_what_the_cloud_has_not_finished(site, fake):
    declare(site, "volumes: {orders: {size: 1}}").converge()
    volume = fake.named("volumes", "orders")
    volume["status"] = "backing-up"
    assert site.plan()["waiting"] == []
    site.edit("size: 1", "size: 2")
    assert site.apply(timeout=0.5)["waiting"] == ["shop: volumes.orders to be ready (it is backing-up)"]
    assert volume["size"] == 1
    volume["status"] = "available"
    assert site.converge() == ["shop.volumes.orders"]


@pytest.mark.parametrize("status", [503, 401])
def test_a_cloud_that_does_not_answer_is_not_empty(site, fake, status):
    declare(site, SHOP, APP).converge()
    disk = site.get("app.disk")
    fake.inject("GET", "/volumes", refuse(status), times=float("inf"))
    fake.requests.clear()
    for result in (site.apply(), site.destroy(allow_destroy=True)):
        assert steps(result) == [("", "look", "failed")]
    assert not fake.writes
    fake.heal()
    assert site.converge() == []
    assert site.get("app.disk") == disk


def test_another_project_is_not_taken_for_an_empty_one(site, fake):
    declare(site, SHOP).converge()
    fake.PROJECT = "a" * 32
    (failure,) = site.plan()["steps"]
    assert "now leads to 'aaaa" in failure["reason"]
    assert "--forget cloud:here" in failure["reason"]


def test_a_component_waits_for_the_resources_that_it_comes_after(site, fake, tmp_path):
    app = f"""
    hosts: {{here: {{connection: local}}}}
    components:
      app:
        placement: {{hosts: [here]}}
        after: [shop]
        settings: {{disk: {{link: "{{{{ shop.volumes.orders.id }}}}"}}}}
        tasks: [{{name: conf, file: {{path: {tmp_path}/conf, content: "{{{{ disk }}}}"}}}}]
    """
    declare(site, "volumes: {orders: {size: 1}}", app)
    site.apply(components=["app"])
    assert not fake.writes
    assert site.converge() == ["shop.volumes.orders", "app.conf"]
    assert (tmp_path / "conf").read_text() == fake.named("volumes", "orders")["id"]


def test_a_cloud_that_the_site_builds_is_pending_and_its_login_outlives_the_files(site, fake, tmp_path):
    keystone = f"""
    hosts: {{here: {{connection: local}}}}
    components:
      keystone:
        placement: {{hosts: [here]}}
        settings:
          url: {{type: string, output: {{task: start}}}}
          password: {{type: string, secret: true, generate: password}}
        tasks: [{{name: start, command: {{run: [echo, "{fake.url}/v3"]}}}}]
    """
    auth = fake.auth | {
        "auth_url": "{{ members('keystone')[0].url }}",
        "password": "{{ members('keystone')[0].password }}",
    }
    declare(site, "networks: {front: {}}", keystone, cloud=json.dumps({"auth": auth}))
    waiting = step(site.plan(), "networks.front")
    assert (waiting["state"], waiting["host"], fake.requests) == ("deferred", "cloud:shop", [])
    assert site.converge() == ["keystone.start", "shop.networks.front"]
    password = site.get("keystone.password", host="here", reveal=True)
    assert password.encode() in fake.seen("POST", "/tokens")[-1].body
    assert password.encode() not in site.stored_bytes()
    assert site.converge() == []

    assert site.destroy()["failed"] == 0
    assert fake.inventory() == []
    site.converge()
    site.write("hosts: {here: {connection: local}}").converge(allow_destroy=True)
    assert fake.inventory() == []


def test_a_secret_field_is_sent_and_shown_nowhere(site, fake):
    vault = "components: {vault: {settings: {word: {type: string, secret: true, generate: password}}}}"
    declare(site, 'networks: {front: {description: "{{ vault.word }}"}}', vault)
    shown = [site.plan(), site.apply()]
    word = site.get("vault.word", reveal=True)
    network = fake.named("networks", "front")
    assert network["description"].startswith(word)
    network["description"] = f"was {network['description']}"
    shown += [site.plan(), site.apply(), site.render()]
    assert shown[2]["steps"][0]["diff"] == "-description: <secret>\n+description: <secret>\n"
    assert word not in json.dumps(shown)
    assert word.encode() not in site.stored_bytes()


def test_machines_wait_for_what_they_name_and_are_not_refused_for_it(site, fake):
    machines = "machines: {web: {cloud: here, image: debian, flavor: tiny, network: front, security_groups: [web]}}"
    server = step(declare(site, SHOP, machines).plan(), "server")
    assert server["reason"] == "waits for shop.networks.front, shop.subnets.front, shop.routers.edge and 1 more"


def test_a_quota_is_set_and_never_deleted(site, fake):
    declare(site, "quotas: {network.port: {limit: 7}, network.router: {limit: -1}}")
    assert [it["diff"] for it in site.plan()["steps"]] == ["-limit: -1\n+limit: 7\n"]
    assert site.converge() == ["shop.quotas.network.port"]
    assert (site.plan()["steps"], site.destroy()["steps"], fake.limits) == ([], [], {"port": 7})

"""Real answers of every route, held to the schemas in the server's own OpenAPI document. Ceph is simulated."""

import base64
import sys
from fnmatch import fnmatch

import jsonschema_rs
import msgspec
import pytest

from moorage.client.files import packed
from moorage.orchestrator import wire
from tests.lab.console.sites import simulate
from tests.server.support import TRANSLATOR, Served
from tests.support import until

GROUP = {
    "service_type": "osd",
    "service_id": "fast",
    "placement": {"label": "storage"},
    "spec": {"data_devices": {"rotational": False}},
}
READS = {
    "get_facts": {"hostname": "h1"},
    "get_inventory": {"node_filter": {"nodes": ["h1"]}},
    "host_ok_to_stop": {"hostname": "h4"},
    "plan": {"specs": [GROUP]},
    "test_stateful_service_rule": {"service_type": "osd", "stateful_service_spec": GROUP},
    "upgrade_check": {"upgrade_spec": "18.2.7"},
}


def closed(schema):
    """The document lets later releases add keys. Today's must all be in it."""
    return schema | {"additionalProperties": False} if "properties" in schema else schema


class Checked:
    """Calls a server, and notes each route whose answer has fitted."""

    def __init__(self, served):
        self.served, self.document = served, served.ok("GET", "/v1/openapi.json")
        self.components = {"schemas": {name: closed(it) for name, it in self.document["components"]["schemas"].items()}}
        self.unseen = {(method.upper(), path) for path, methods in self.document["paths"].items() for method in methods}

    def __call__(self, method, route, body=None, *, query="", status=None, headers=(), **names):
        target = route.format(**names) + f"?{query}" * bool(query)
        answer = self.served.call(method, target, json=body, headers=headers)
        assert answer.status == status if status else answer.status < 300, (target, answer.body)
        responses = self.document["paths"][route][method.lower()]["responses"]
        promised = responses["default" if answer.status >= 400 else str(answer.status)].get("content", {})
        if not promised:
            assert answer.body == "", target
        for media_type, content in promised.items():
            assert fnmatch(answer.headers.get_content_type(), media_type), target
            assert self.faults(content["schema"], answer.body) == [], target
        self.unseen.discard((method, route))
        return answer.body

    def faults(self, schema, value):
        validator = jsonschema_rs.Draft202012Validator(schema | {"components": self.components}, validate_formats=True)
        return [f"{fault.instance_path}: {fault.message[:300]}" for fault in validator.iter_errors(value)]


@pytest.fixture
def call(box):
    world = simulate(box, hosts=5, storage=4, osds_per_host=1)
    translated = "    translators: {vars: 'vars.py:Vars'}\n  front:"
    box.write(TRANSLATOR, "vars.py").edit("  front:", translated, "shop.yaml")
    program = [sys.executable, "-m", "tests.lab.console.simulation", world]
    with Served(box, "--no-reconcile", program=program) as served:
        yield Checked(served)


def test_every_route_answers_as_the_document_says(call, box):
    site_as_a_whole(call, msgspec.to_builtins(packed(box.path)))
    for visit in (values, runs, orchestrator, console, server_itself):
        visit(call)
    # Every write of the orchestrator's has the one handler.
    assert {path for _, path in call.unseen} < {f"/v1/orchestrator/{name}" for name in wire.WRITES}

    assert call.faults({"$ref": "#/components/schemas/Health"}, {"status": "ok", "undocumented": 1})
    assert [name for name in call.components["schemas"] if "moorage." in name] == [], "two shapes have one name"


def site_as_a_whole(call, files):
    for verb in ("check", "render", "commit"):
        call("POST", f"/v1/files/{verb}", {"files": files})
    for route in ("/v1/hosts", "/v1/components", "/v1/revisions", "/v1/export", "/v1/inventory"):
        call("GET", route)
    for query in ("from=0", "from=0&limit=2"):
        call("GET", "/v1/diff", query=query)
    for route in ("/v1/hosts/{host}/views", "/v1/hosts/{host}/translations"):
        call("GET", route, host="here")
        tag = call.served.call("GET", route.format(host="here")).headers["etag"]
        call("GET", route, host="here", headers={"If-None-Match": tag}, status=304)
        call("GET", route, host="nowhere", status=404)
    call("POST", "/v1/revisions/{revision}/revert", {"dry_run": True}, revision=1)


def values(call):
    component = "/v1/components/{component}"
    call("PUT", component, {"definition": {"settings": {"size": {"type": "integer"}}}}, component="own")
    call("GET", f"{component}/view", component="own")
    call("PATCH", f"{component}/view", {"size": 1}, component="own")
    call("DELETE", component, component="own")
    call("PUT", component, {"definition": {"settings": {"port": {"link": "{{ db.port }}"}}}}, component="shop")
    for key in ("shop.port", "shop"):
        call("POST", "/v1/values/{key}/overrule", key=key)
    edit = {"was": "{files: 1}", "now": "{files: 2}"}
    call("POST", f"{component}/settings/{{setting}}/edit", edit, component="app", setting="limits")
    site = base64.b64encode(b"components: {a: {settings: {b: {from: {env: B}}}}}").decode()
    files = {"directory": "site", "contents": {"site.yaml": site}}
    assert call("POST", "/v1/files/sources", {"files": files})["questions"]
    assert call("POST", "/v1/values", {"set": {"node.ntp": "other", "db.port": 6000}}, query="limit=3")["hides"]
    call("POST", "/v1/values/{key}/rotate", key="db.password")
    for key in ("app.dsn", "db.port", "front.slots"):
        call("GET", "/v1/values/{key}", key=key)
        call("GET", "/v1/values/{key}/explanation", key=key)
    assert call("GET", f"{component}/watch", query="since=1", component="app")["views"]


def runs(call):
    for kind in ("plan", "apply", "status", "destroy"):
        order = {"confirm": True} if kind == "destroy" else {"hosts": ["here"]}
        run = call("POST", "/v1/runs", {"kind": kind} | order)["id"]
        state = call("GET", "/v1/runs/{id}", query="timeout=60", id=run)["state"]
        assert state == ("asking" if kind == "destroy" else "done")
        for part in ("steps", "events", "stages", "stages/targets"):
            call("GET", f"/v1/runs/{{id}}/{part}", id=run)
        call("GET", "/v1/runs/{id}/stages/steps", query="stage=ready,changed,destructive", id=run)
        call("GET", "/v1/runs/{id}/result", query="of=plan" * (kind == "destroy"), id=run)
    call("POST", "/v1/runs/{id}/answer", {"go": False}, id=run)
    until(lambda: call("GET", "/v1/runs")["items"][0]["error"])
    for method, route in (("POST", "/pause"), ("GET", ""), ("POST", "/resume")):
        call(method, f"/v1/reconciler{route}")
    for method, route in (("POST", "/pause"), ("GET", ""), ("POST", "/stop")):
        call(method, f"/v1/reboot{route}")


def orchestrator(call):
    for name in wire.READS:
        call("POST", f"/v1/orchestrator/{name}", READS.get(name))
    call("POST", "/v1/orchestrator/get_hosts", query="limit=1")
    call("POST", "/v1/orchestrator/remove_osds", {"osd_ids": [1]}, query="dry_run=true", status=200)
    request = call("POST", "/v1/orchestrator/remove_osds", {"osd_ids": [1]}, status=202)
    call("GET", "/v1/requests/{id}", id=request["id"])
    assert call("POST", "/v1/orchestrator/remove_osds_status")["result"]
    writes = [
        {"operation": "upgrade_start", "arguments": {"upgrade_spec": "18.2.7"}},
        {"operation": "drain_host", "arguments": {"hostname": "nowhere"}},
    ]
    assert [bool(it["error"]) for it in call("POST", "/v1/orchestrator/batch", {"writes": writes})["results"]] == [
        False,
        True,
    ]
    call("GET", "/v1/requests")


def console(call):
    call("POST", "/v1/status")
    until(lambda: call("GET", "/v1/status")["current"], 60)
    for part in ("targets", "services", "units", "removals", "hosts", "requests", "failures"):
        call("GET", f"/v1/status/{part}")
    call("GET", "/v1/status/steps", query="stage=ready,deferred,failed")
    call("GET", "/v1/status/services/{kind}/{name}", kind="ceph", name="osd.bulk")
    call("GET", "/v1/status/hosts/{host}", host="here")
    assert call("POST", "/v1/status/hosts/{host}/disks", host="h1")["disks"]
    for panel in call("GET", "/v1/status/pages/{name}", name="ceph")["panels"]:
        call("GET", "/v1/status/pages/{name}/{panel}", name="ceph", panel=panel["name"])
    assert call("GET", "/v1/search", query="q=h1")["items"]
    for route in ("/v1/drive-groups", "/v1/graph", "/v1/history", "/"):
        call("GET", route)
    call("GET", "/v1/drive-groups/{name}", name="osd.bulk")
    assert call("POST", "/v1/drive-group-preview", {"document": GROUP})["osds"]
    assert call("POST", "/v1/drive-group-preview", {"text": "["})["faults"]
    for part in ("hosts", "labels", "settings"):
        call("GET", f"/v1/components/{{component}}/{part}", component="app")
    call("GET", "/v1/components/{component}/settings/{setting}", component="db", setting="port")
    for route in ("/v1/revisions/{revision}", "/v1/revisions/{revision}/declarations"):
        call("GET", route, revision=1)
    call("GET", "/console/entry/{name}", name="login.js")
    call("GET", "/console/{name}", name="main.js")
    call("POST", "/v1/session", {"token": call.served.token("reader")}, headers={"Moorage-Console": "1"})
    call("DELETE", "/v1/session")


def server_itself(call):
    for route in ("/healthz", "/metrics", "/v1/openapi.json", "/v1/whoami", "/v1/pulse", "/v1/tokens"):
        call("GET", route)
    call("DELETE", "/v1/tokens/{id}", id=call("POST", "/v1/tokens", {"role": "reader", "lifetime": None})["id"])
    call("POST", "/v1/store/prune", {"keep": 1})

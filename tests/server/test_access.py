"""Who may do what."""

import re
import time

import pytest

from moorage import Forbidden, InputError, Unauthorized
from moorage.client import RemoteSite
from moorage.orchestrator import RemoteOrchestrator, wire
from moorage.server.app import routes
from tests.server.support import SITE

ROLES = (None, "host:web2", "host:web1", "owner:db", "owner:app", "reader", "operator", "admin")
PATH = {"host": "web1", "component": "app", "key": "app.motto", "revision": "1", "id": "none", "setting": "dsn"}

# Written out, so that a new route, or a change of a route's roles, has to be decided here too.
OPEN = {"GET /healthz", "GET /", "GET /console/entry/{name}", "POST /v1/session"}
EVERY_TOKEN = {"GET /v1/whoami", "GET /v1/openapi.json"}
HOST = {"GET /v1/hosts/{host}/views", "GET /v1/hosts/{host}/translations"}
OWNER_READS = {"GET /v1/components/{component}/view", "GET /v1/components/{component}/watch", "GET /v1/values/{key}"}
OWNER_WRITES = {"PATCH /v1/components/{component}/view", "POST /v1/values/{key}/rotate"}
REGISTERING = {"PUT /v1/components/{component}", "DELETE /v1/components/{component}"}
REHEARSING = {"plan", "host_ok_to_stop", "upgrade_available", "upgrade_check"}
READER = {
    "GET /v1/reboot",
    *(f"GET /v1/{it}" for it in ("hosts", "components", "revisions", "diff", "export", "pulse", "reconciler")),
    *(f"GET /v1/runs{it}" for it in ("", "/{id}", "/{id}/result", "/{id}/steps", "/{id}/events")),
    *("GET /v1/requests", "GET /v1/requests/{id}", "GET /v1/values/{key}/explanation", "GET /metrics", "POST /v1/runs"),
    *(f"POST /v1/orchestrator/{it}" for it in wire.READS.keys() - REHEARSING),
}
CONSOLE = {
    *("GET /console/{name}", "DELETE /v1/session", "POST /v1/status", "POST /v1/status/hosts/{host}/disks"),
    *(f"GET /v1/status{it}" for it in ("", "/steps", "/targets", "/units", "/removals", "/hosts", "/hosts/{host}")),
    *("GET /v1/status/services", "GET /v1/status/services/{kind}/{name}"),
    *(f"GET /v1/runs/{{id}}/stages{it}" for it in ("", "/steps", "/targets")),
    *("GET /v1/drive-groups", "GET /v1/drive-groups/{name}", "POST /v1/drive-group-preview", "GET /v1/graph"),
    *(f"GET /v1/components/{{component}}/{it}" for it in ("hosts", "labels", "settings", "settings/{setting}")),
    *("GET /v1/revisions/{revision}", "GET /v1/revisions/{revision}/declarations", "GET /v1/history", "GET /v1/search"),
    *(f"GET /v1/status/{it}" for it in ("requests", "failures", "pages/{name}", "pages/{name}/{panel}")),
}
OPERATOR = {
    *("POST /v1/revisions/{revision}/revert", "POST /v1/runs/{id}/answer"),
    *("POST /v1/reboot/pause", "POST /v1/reboot/stop"),
    *("POST /v1/reconciler/pause", "POST /v1/reconciler/resume"),
    "POST /v1/components/{component}/settings/{setting}/edit",
    *(f"POST /v1/orchestrator/{it}" for it in (*wire.WRITES, *REHEARSING, "batch")),
}
ADMIN = {
    *(f"POST /v1/{it}" for it in ("files/check", "files/render", "files/commit", "store/prune", "tokens")),
    *("GET /v1/tokens", "DELETE /v1/tokens/{id}", "POST /v1/files/sources", "POST /v1/values/{key}/overrule"),
}
ALLOWED = [
    (OPEN, ROLES),
    (EVERY_TOKEN, ROLES[1:]),
    (HOST, ("host:web1", *ROLES[5:])),
    ({"GET /v1/inventory"}, (*ROLES[1:3], *ROLES[5:])),
    (OWNER_READS, ROLES[4:]),
    (OWNER_WRITES, ("owner:app", *ROLES[6:])),
    ({"POST /v1/values"}, ("owner:db", "owner:app", *ROLES[6:])),
    (REGISTERING, ("owner:app", "admin")),
    (READER | CONSOLE, ROLES[5:]),
    (OPERATOR, ROLES[6:]),
    (ADMIN, ROLES[7:]),
]


def walk():
    """Each route's name, method, and a path to it."""
    for route in routes():
        path = route.path.replace(":path}", "}")
        yield f"{route.method} {path}", route.method, re.sub(r"\{(\w+)\}", lambda it: PATH.get(it[1], "x"), path)


def test_every_route_with_every_role_and_with_none(api):
    allowed = {name: roles for names, roles in ALLOWED for name in names}
    assert {name for name, *_ in walk()} == allowed.keys()
    for name, method, path in walk():
        for role in ROLES:
            # Who gets as far as the query has been let in, and nothing is done.
            status = api.call(method, f"{path}?unknown=1", role).status
            assert status == (400 if role in allowed[name] else 403 if role else 401), (name, role)


def test_a_reader_is_shown_no_secret(api):
    api.box.set({"db.password": "swordfish-2"})
    queries = ("", "?host=web1", "?from=0", "?since=0", "?translator=app.vars")
    paths = [path for _, method, path in walk() if method == "GET"]
    paths += ["/v1/values/app.dsn/explanation", "/v1/values/db.password/explanation", "/v1/values/app.vars"]
    seen = ""
    for target in (path + query for path in paths for query in queries):
        seen += str(api.call("GET", target, "reader").body)
        assert api.call("GET", f"{target}{'&' if '?' in target else '?'}reveal=true", "reader").status >= 400
    assert "<secret>" in seen
    assert not re.search("swordfish|hunter2", seen + api.log())
    assert api.token("reader") not in api.log() + str(api.box.tokens())
    assert api.token("reader")[-43:].encode() not in b"".join(it.read_bytes() for it in api.home.glob("store.db*"))


def test_a_host_gets_its_own_views_with_their_secrets(api):
    found = api.call("GET", "/v1/hosts/web1/views?reveal=true", "host:web1")
    assert found.body["views"] == {"app": api.box.get("app", host="web1", reveal=True)}
    assert api.ok("GET", "/v1/hosts/web1/views", "reader")["views"]["app"]["dsn"] == "<secret>"
    translated = api.ok("GET", "/v1/hosts/web1/translations?reveal=true", "host:web1")["translations"]
    assert translated["app"]["vars"]["dsn"] == "pg://hunter2-hunter2@web1"

    own = api.box.inventory("web1", site_wide=False, reveal=True)
    assert api.client("host:web1").inventory(site_wide=False, reveal=True) == own
    for query in ("host=web2", "site_wide=true"):
        assert api.call("GET", f"/v1/inventory?{query}", "host:web1").status == 403

    def again():
        headers = {"If-None-Match": found.headers["etag"]}
        return api.call("GET", "/v1/hosts/web1/views?reveal=true", "host:web1", headers=headers).status

    api.box.set({"app.motto": "other"}, host="web2")
    assert again() == 304
    api.box.set({"app.motto": "other"}, host="web1")
    assert again() == 200


def test_if_match_makes_a_write_conditional(api):
    path = "/v1/components/app/view?host=web1"
    tag = api.call("GET", path).headers["etag"]
    api.box.set({"app.motto": "elsewhere"}, host="web2")
    first = api.call("PATCH", path, "owner:app", {"motto": "first"}, headers={"If-Match": tag})
    second = api.call("PATCH", path, "owner:app", {"motto": "second"}, headers={"If-Match": tag})
    assert (first.status, second.status, second.body["type"]) == (200, 412, "urn:moorage:Stale")
    assert first.headers["etag"] == api.call("GET", path).headers["etag"] != tag
    assert api.box.get("app.motto", host="web1") == "first"
    assert api.box.history(1)[0]["author"] == "the owner:app (owner:app)"


def test_a_token_ends_when_it_is_revoked_or_expires(api):
    lasting, brief = api.client().create_token("reader", lifetime=None), api.box.create_token("reader", lifetime=0.01)
    assert RemoteSite(api.url, lasting["token"]).get("db.port") == 5432
    time.sleep(0.02)
    forged = lasting["token"][:-43] + "A" * 43
    for text, words in ((brief["token"], "expired"), (forged, "unknown")):
        with pytest.raises(Unauthorized, match=words):
            RemoteSite(api.url, text).get("db.port")
    api.box.revoke_token(lasting["id"])
    with pytest.raises(Unauthorized, match="revoked"):
        RemoteSite(api.url, lasting["token"]).get("db.port")


@pytest.mark.parametrize(
    "link",
    [
        "{{ db.password }}",
        "{{ db }}",
        "{{ members('app') | map(attribute='dsn') | list }}",
        "{{ db.password[0] > 'a' }}",
    ],
)
def test_an_owner_links_to_no_secret_of_another(api, link):
    with pytest.raises(InputError, match="may not link to"):
        api.client("owner:spy").register({"settings": {"loot": {"link": link}}})


def test_nor_later_unless_an_admin_allowed_it(api):
    spy, link = api.client("owner:spy"), "{{ db.password if self.on else members('app')[0].motto }}"
    definition = {"settings": {"on": {"type": "boolean", "default": False}, "loot": {"link": link}}}
    spy.register(definition)
    with pytest.raises(InputError, match=r"--allow-secret db\.password"):
        spy.set({"spy.on": True})
    trusted = RemoteSite(api.url, api.box.create_token("owner:spy", secrets=["db.password"])["token"])
    trusted.register(definition)
    trusted.set({"spy.on": True})
    assert trusted.get("spy.loot", reveal=True) == "hunter2-hunter2"
    with pytest.raises(InputError, match="reveal"):
        trusted.set({"spy.on": False}, reveal=True)


def test_only_an_admin_introduces_what_runs(api, tmp_path):
    operator, ran = api.client("operator"), tmp_path / "ran"
    task = f"    tasks: [{{name: t, command: {{run: [touch, {ran}]}}}}]\n    translators:"
    risky = api.box.write(SITE.replace("    translators:", task)).commit()["revision"]
    with pytest.raises(Forbidden, match="would drop app's translator vars"):
        api.client("owner:app").register({"settings": {}})
    with pytest.raises(Forbidden, match="where it runs"):
        api.client("owner:app").register({"placement": {"hosts": ["web2"]}})
    safe = api.box.write(SITE).commit()["revision"]
    for attempt in (
        lambda: operator.revert(risky),
        lambda: operator.apply(revision=risky),
        lambda: operator.destroy(),
        lambda: operator.apply(accept_store=True),
        lambda: api.client("operator", path=api.box.path).apply(),
        lambda: api.client("reader").plan(),
        lambda: api.client("owner:app").set({"app.motto": "x"}, hold=True),
    ):
        with pytest.raises(Forbidden):
            attempt()
    for key, value in (
        ("tasks", []),
        ("use", "x.yaml"),
        ("translators", {}),
        ("settings", {"a": {"from": {"env": "A"}}}),
    ):
        with pytest.raises(InputError, match=f"'{key}'|'from'"):
            api.client("owner:new").register({key: value})
    assert not ran.exists()
    operator.set({"db.port": 1})
    assert len(operator.revert(safe)["changes"]) == 3


def test_an_operator_changes_no_login_and_no_local_host(api, tmp_path):
    # Even if a guard failed, nothing would be connected to.
    (tmp_path / "ssh_config").write_text("ProxyCommand false\n")
    remote = SITE.replace("components:", "  far: {ssh: {user: root}}\ncomponents:")
    remote += f"host_defaults: {{ssh: {{config: {tmp_path}/ssh_config}}}}\n"
    before = api.box.write(remote).commit()["revision"]
    api.box.write(remote.replace("user: root", "user: ops")).commit()
    with pytest.raises(Forbidden, match="how far is logged in to"):
        api.client("operator").revert(before)
    backend = RemoteOrchestrator(api.client("operator"))
    backend.wait(writes := [backend.add_host_label("web2", "mon"), backend.add_host_label("far", "mon")])
    assert "the server's own machine" in str(writes[0].exception)
    assert writes[1].is_persistent
    assert api.call("POST", "/v1/orchestrator/remove_host", "operator", {"host": "web2"}).status == 403
    api.ok("POST", "/v1/orchestrator/remove_host", "operator", json={"host": "far"})
    assert api.call("POST", "/v1/orchestrator/add_host", "operator", {"host": "far"}).status == 403


def test_an_owner_cannot_use_up_the_memory(api):
    doubling = {f"s{n}": {"link": [f"{{{{ self.s{n - 1} }}}}"] * 2} for n in range(1, 18)}
    with pytest.raises(InputError, match="too large"):
        api.client("owner:big").register({"settings": {"s0": {"default": "x" * 100}} | doubling})


def test_what_goes_into_a_source_is_an_admins(api, tmp_path):
    (tmp_path / "public").write_text("public")
    (tmp_path / "private").write_text("private")
    more = f"""
  feed:
    placement: {{hosts: [far]}}
    settings:
      name: {{default: public}}
      free: {{default: 1}}
      path: {{link: "{tmp_path}/{{{{ host.location.file | default(self.name) }}}}"}}
      text: {{from: {{file: "{{{{ self.path }}}}"}}}}
values:"""
    api.box.write(SITE.replace("\nvalues:", more).replace("components:", "  far: {}\ncomponents:")).commit()
    for role in ("operator", "owner:feed"):
        with pytest.raises(Forbidden, match=r"feed\.name decides what the server fetches for feed\.text"):
            api.client(role).set({"feed.name": "private"}, dry_run=True)
        api.client(role).set({"feed.free": 2})
    host = {"service_type": "host", "hostname": "far", "location": {"file": "private"}}
    assert api.call("POST", "/v1/orchestrator/apply", "operator", {"specs": [host]}).status == 403
    api.ok("POST", "/v1/orchestrator/add_host_label", "operator", json={"host": "far", "label": "fine"})
    assert api.box.get("feed.text") == "public"
    api.client().set({"feed.name": "private"})
    api.client().commit()
    assert api.box.get("feed.text") == "private"


def test_an_operator_links_no_secret_into_an_ingress(api):
    placed = {"service_id": "a", "placement": {"count": 1}}
    own = {"backend_service": "rgw.a", "virtual_ip": "127.0.0.9", "frontend_port": 443, "monitor_port": 1967}
    ingress = {"service_type": "ingress", **placed, **own, "monitor_password": "{{ db.password }}"}
    specs = [{"service_type": "mon", "placement": {"count": 1}}, {"service_type": "rgw", **placed}, ingress]
    found = api.call("POST", "/v1/orchestrator/plan", "operator", {"specs": specs})
    assert (found.status, "'monitor_password' has a link" in found.body["detail"]) == (403, True)


@pytest.mark.parametrize("config", [{"crush_location_hook": "/bin/sh"}, {"mgr/x/y": "{{ db.password }}"}])
def test_a_service_brings_no_code_and_no_secret_into_ceph(api, config):
    spec = {"service_type": "mgr", "placement": {"count": 1}, "config": config}
    found = api.call("POST", "/v1/orchestrator/plan", "operator", {"specs": [spec]})
    assert (found.status, "only an admin" in found.body["detail"]) == (403, True)


def test_a_target_takes_no_secret_as_its_password_from_an_operator(api):
    chap = {"user": "hosts", "password": "{{ db.password }}"}
    spec = {"service_type": "iscsi", "service_id": "disks", "spec": {"chap": chap}}
    found = api.call("POST", "/v1/orchestrator/plan", "operator", {"specs": [spec]})
    assert (found.status, "only an admin" in found.body["detail"]) == (403, True)

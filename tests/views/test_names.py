"""A name that can never resolve is refused, however it is guarded."""

import json

import pytest


def with_link(box, link):
    closed = {"type": "object", "properties": {"tls": {}}, "additionalProperties": False, "default": {}}
    settings = {"port": {"type": "integer", "default": 8443}, "closed": closed, "open": {"default": {}}}
    components = {
        "app": {"placement": {"host_pattern": "web*"}, "settings": settings | {"x": {"link": link}}},
        "db": {"placement": {"hosts": ["db1"]}, "settings": {"port": {"default": 6000}}},
        "cache": {"placement": {"hosts": ["web1"]}, "settings": {"port": {"default": 11211}}},
        "unused": {"placement": {"label": "none"}, "settings": {"port": {"default": 1}}},
    }
    return box.write(json.dumps({"hosts": {"web1": {}, "web2": {}, "db1": {}}, "components": components}))


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("{{ port | default(80) }}", "write self.port"),
        ("{% set port = port | default(80) %}{{ port }}", "write self.port"),
        ("{{ dbb.port | default(5432) }}", "no component 'dbb'; did you mean 'db'?"),
        ("{{ dbb.port if dbb is defined else 5432 }}", "no component 'dbb'"),
        ("{{ members('dbb') | default([]) }}", "no component 'dbb'"),
        ("{{ db.port | default(5432) }}", "but on db1; read members('db')[0].port"),
        ("{{ db is defined }}", "but on db1; read members('db')"),
        ("{{ self.prot | d(80) }}", "did you mean 'port'?"),
        ("{{ self.get('prot', 80) }}", "did you mean 'port'?"),
        ("{{ members('db')[0].prot | default(1) }}", "did you mean 'port'?"),
        ("{{ members('db')[0]['prot'] is defined }}", "did you mean 'port'?"),
        ("{{ members('db') | map(attribute='prot', default=1) | list }}", "did you mean 'port'?"),
        ("{{ members('db') | selectattr('prot', 'defined') | list | default([]) }}", "did you mean 'port'?"),
        ("{% for m in members('db') %}{{ m.prot | default(1) }}{% endfor %}", "did you mean 'port'?"),
        ("{{ host.adress | default('') }}", "did you mean 'address'?"),
        ("{{ hosts.db1.adress | default('') }}", "did you mean 'address'?"),
        ("{{ hosts.db2.address | default('') }}", "did you mean 'db1'?"),
        ("{{ site.nme | default('') }}", "did you mean 'name'?"),
        ("{{ item | default('') }}", "has no meaning here"),
        ("{{ self.closed.tsl | default(false) }}", "allows no key 'tsl'; did you mean 'tls'?"),
        ("{{ self.port.number | default(80) }}", "app.port is not a mapping"),
    ],
)
def test_refused(box, link, message):
    assert message in with_link(box, link).faults("commit")[0]


@pytest.mark.parametrize(
    ("link", "values"),
    [
        ("{{ cache.port | default(0) }}", [11211, 0]),
        ("{{ unused.port | default(0) }}", [0, 0]),
        ("{{ self.closed.tls | default(0) }}", [0, 0]),
        ("{{ self.open.any['key'] | default(0) }}", [0, 0]),
        ("{{ self.open.get('any', 0) }}", [0, 0]),
        ("{{ host.location.rack | default(0) }}", [0, 0]),
        ("{{ members('db')[1].port | default(0) }}", [0, 0]),
        ("{{ hosts[host.name ~ '-twin'].address | default(0) }}", [0, 0]),
        ("{% if host.name == 'web1' %}{% set n = 1 %}{% endif %}{{ n | default(0) }}", ["1", "0"]),
        ("{{ host.name in members('db') | map(attribute='host.name') }}", [False, False]),
    ],
)
def test_what_may_be_there_can_be_guarded(box, link, values):
    hosts = with_link(box, link).render()["hosts"]
    assert [hosts[name]["app"]["x"] for name in ("web1", "web2")] == values


def test_moving_a_component_away_from_all_that_link_to_it_is_refused(box):
    with_link(box, "{{ cache.port | default(0) }}").commit()
    box.edit('"hosts": ["web1"]', '"hosts": ["db1"]')
    assert "cache is not on the same host as any app" in box.faults("commit")[0]

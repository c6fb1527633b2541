"""What the tool of `moorage:ceph-dashboard` decides, over a fake of the monitors' answers."""

import json
import runpy

import pytest

from moorage.ceph.remote import bcrypt
from moorage.loader.modules.library import library_folder

TOOL = runpy.run_path(str(library_folder("ceph-dashboard") / "ceph_dashboard.py"))
WANTED = {"user": "admin", "password": "a-long-word", "tls": True, "port": 8443, "crt": "CRT", "key": "KEY"}
WANTED |= {"PROMETHEUS_API_HOST": "", "ALERTMANAGER_API_HOST": ""}
USER = {"password": bcrypt.hashpw(b"a-long-word", bcrypt.gensalt(4)).decode(), "roles": ["administrator"], "enabled": 1}
RESTART = "restart the managers, and wait for the dashboard"


class Monitors:
    """Those of a cluster whose dashboard is as `WANTED` says."""

    def __init__(self, note, options=(), managers=()):
        stored = {"crt": "CRT", "key": "KEY", "accessdb_v2": json.dumps({"users": {"admin": USER, "ann": USER}})}
        keys = {f"mgr/dashboard/{name}": text for name, text in stored.items()}
        given = {"ssl": "true", "ssl_server_port": "8443", **dict(options)}
        self._answers = {
            "config-key dump": keys | {"moorage/dashboard": json.dumps(note)},
            "config dump": [{"section": "mgr", "name": f"mgr/dashboard/{it}", "value": given[it]} for it in given],
            "mgr dump": {"modules": ["dashboard"]},
            "mgr metadata": managers,
        }

    def read(self, prefix, **_):
        return self._answers[prefix]

    def send(self, *_, **__):
        raise AssertionError("a plan changes nothing")


def plan(monitors, **changed):
    return [change.line for change in TOOL["Dashboard"](monitors, WANTED | changed).changes()]


@pytest.mark.parametrize(
    ("note", "changed", "lines"),
    [
        ({"users": ["admin"]}, {}, []),
        ({"users": ["admin"]}, {"password": "another-word"}, ["set the password of admin"]),
        ({}, {"password": "another-word"}, ["- the password that admin has now"]),
        ({"users": ["admin"]}, {"user": "root"}, ["create the user root", "- the user admin"]),
        ({}, {"port": 9443}, ["set ssl_server_port to 9443, from 8443", RESTART]),
        ({}, {"crt": "NEW"}, ["set the certificate", RESTART]),
        ({"restart": True}, {}, [RESTART]),
    ],
)
def test_the_plan(note, changed, lines):
    assert plan(Monitors(note), **changed) == lines


def test_only_an_address_that_it_set_is_taken_away():
    addresses = {"PROMETHEUS_API_HOST": "http://ours", "ALERTMANAGER_API_HOST": "http://theirs"}
    monitors = Monitors({"PROMETHEUS_API_HOST": "http://ours"}, addresses)
    assert plan(monitors) == ["unset PROMETHEUS_API_HOST, which was http://ours"]


def test_a_manager_that_a_certificate_would_crash_gets_none():
    monitors = Monitors({}, managers=[{"distro": "debian", "distro_version": "13", "ceph_version_short": "18.2.7"}])
    with pytest.raises(TOOL["Failure"], match="cannot serve HTTPS"):
        plan(monitors)
    assert plan(monitors, tls=False, port=8080) == ["set ssl to false, from true", "set server_port to 8080", RESTART]

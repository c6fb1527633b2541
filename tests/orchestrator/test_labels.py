"""Ceph's placements see implied labels, and the orchestrator writes back only a host's own."""

import pytest

from moorage import InputError
from moorage.orchestrator import access, queries
from moorage.orchestrator.writes import hosts, services
from moorage.site.options import RunOptions
from tests.support import Sandbox

SITE = """
labels: {dense: {implies: storage}}
hosts: {h1: {address: 192.0.2.11, labels: [dense]}, h2: {address: 192.0.2.12}}
ceph: {public_network: 192.0.2.0/24}
---
service_type: mon
placement: {label: storage}
"""


def test_implied_labels_place_daemons_and_are_not_stored_as_a_hosts_own(tmp_path):
    site = Sandbox(tmp_path / "site").write(SITE)
    site.commit()
    assert "192.0.2.11" in str(site.get("ceph"))
    with site.open() as opened:
        at = access.SiteAccess(opened._workspace, RunOptions())
        assert [node.labels for node in queries.hosts(at)] == [["dense", "storage"], []]
        draft = at.draft()
        assert services.hosts_of(draft, draft.specs["mon"]) == ["h1"]
        with pytest.raises(InputError, match="h1 has the label storage because dense implies it"):
            hosts.label(draft, "h1", "storage", False)
        hosts.label(draft, "h1", "new", True)
        at.store(draft, "test", {})
    assert site.export()["hosts"] == {"h1": {"address": "192.0.2.11", "labels": ["dense", "new"]}}

"""A held revision is a person's to apply. No host is contacted: the looks and the run are stood in for."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from moorage import InputError
from moorage.ceph.orders import WHOLE, Pause, Restart
from moorage.orchestrator import access
from moorage.site.options import RunOptions
from tests.support import Sandbox

SITE = """
hosts: {h1: {address: 192.0.2.11}}
components: {app: {settings: {word: {default: one}}}}
ceph: {public_network: 192.0.2.0/24, config: {global: {osd_pool_default_size: 3}}}
---
service_type: mon
placement: {hosts: [h1]}
"""


@pytest.fixture
def site(tmp_path):
    site = Sandbox(tmp_path / "site").write(SITE)
    site.commit()
    return site


def store(site, order):
    with site.open() as opened:
        draft = (at := access.SiteAccess(opened._workspace, RunOptions())).draft()
        draft.order(order)
        return at.store(draft, "test", {})


def converged(site, monkeypatch):
    """The revisions that a round would bring the cluster to."""
    reached, survey = [], SimpleNamespace(unseen=[], plan=SimpleNamespace(shown=[]))
    monkeypatch.setattr(access, "opening_run", lambda *_: nullcontext(SimpleNamespace(survey=survey)))
    monkeypatch.setattr(
        access, "converge", lambda _, commit, *__, **___: (reached.append(commit().number), survey.plan)
    )
    monkeypatch.setattr(access, "_round", lambda *_: None)
    survey.plan.entries = []
    with site.open() as opened:
        access.SiteAccess(opened._workspace, RunOptions()).advance()
    return reached


def test_a_hold_that_leaves_the_cluster_alone_does_not_stop_the_orchestrator(site, monkeypatch):
    site.set({"app.word": "two"}, hold=True)
    assert store(site, Restart("mgr.h1", "h1"))
    assert converged(site, monkeypatch) == [2]


def test_one_that_changes_it_does_even_under_later_revisions(site, monkeypatch):
    site.edit("size: 3", "size: 1")
    site.commit(hold=True)
    site.set({"app.word": "two"})
    with pytest.raises(InputError, match=r"revision 2 is held.*revert 1"):
        store(site, Restart("mgr.h1", "h1"))
    assert store(site, Pause(WHOLE))
    assert converged(site, monkeypatch) == []
    site.revert(1)
    assert converged(site, monkeypatch) == [4]

"""The page of cloud resources. The cloud is a fake; the server is real."""

import re

import pytest
from playwright.sync_api import expect

from lab.cloudlab.fakes import refuse
from tests.resources.conftest import fake as fake
from tests.resources.conftest import no_real_cloud as no_real_cloud
from tests.resources.conftest import site as site
from tests.resources.support import SHOP, declare

pytestmark = pytest.mark.slow


@pytest.fixture
def box(site):
    return site


def test_drift_is_shown_a_repair_fails_and_the_cloud_falls_silent(box, fake, serve, visit):
    declare(box, SHOP).converge()
    fake.named("networks", "back")["mtu"] = 900
    del fake.held["volumes"][fake.named("volumes", "orders")["id"]]
    fake.inject("POST", "/volumes$", refuse(400, "no volumes today"), times=float("inf"))
    console = visit(serve("--no-reconcile"), "operator", "#/pages/resources")
    expect(console.row("shop.networks.back")).to_contain_text(re.compile("drifted.*mtu: 900.*mtu: 1400", re.DOTALL))
    console.audit("resources-drifted")

    console.open("#/plan")
    expect(console.card("First stage").get_by_role("heading", level=3)).to_have_text("cloud here")
    expect(console.card("First stage").get_by_role("link")).to_have_count(0)
    console.button("Apply this plan").click()
    expect(console.card("Apply").get_by_role("status")).to_have_text("failed")
    console.page.keyboard.press("/")
    console.page.keyboard.type("volumes.orders\n")
    expect(console.page.get_by_role("rowheader")).to_have_text(["shop.volumes.orders"])
    expect(console.card("Failures")).to_contain_text("no volumes today")
    console.audit("resources-failing")

    fake.inject("GET", "/volumes", refuse(503), times=float("inf"))
    console.open("#/pages/resources")
    console.look_again()
    expect(console.card("Summary")).to_contain_text("Cloud hereno answer")
    console.audit("resources-silent")
    console.open("#/")
    expect(console.page.locator(".tile").first).to_contain_text("No answer from cloud here")
    console.audit("overview-cloud-silent")

"""`resources:` on the real cloud. The suite `resources` has the rest."""

from tests.resources.live import TENANT, project, site  # noqa: F401


def test_a_tenant_is_made_kept_and_destroyed(site, project):  # noqa: F811
    site.write(TENANT).converge()
    address = project.floating_ips.get("shop")
    assert address.port_id == project.ports.get("vip").id
    assert site.get("shop.floating_ips")["shop"]["address"] == address.address
    assert site.apply()["steps"] == []

    project.floating_ips.delete("shop")
    assert site.converge() == ["shop.floating_ips.shop"]
    assert site.get("shop.floating_ips")["shop"]["id"] == project.floating_ips.get("shop").id != address.id

"""The console on a real cluster: its disks, its services, and a drive group from its preview to its OSD."""

import re

from playwright.sync_api import expect

from tests.ceph.live import eventually
from tests.lab.conftest import RELEASE
from tests.lab.console.conftest import browser as browser
from tests.lab.console.conftest import serve as serve
from tests.lab.console.conftest import visit as visit

SITE = """
include: [{hosts}]
ceph:
  config: {{global: {{osd_crush_chooseleaf_type: 0, osd_pool_default_size: 2, mon_data_avail_warn: 5}}}}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: osd
service_id: first
placement: {{hosts: [h1]}}
spec: {{data_devices: {{all: true}}}}
"""


def test_disks_services_and_a_drive_group(lab, box, serve, visit):
    lab.fresh()
    box.write(SITE.format(hosts=lab.hosts_file)).converge()
    (used, *blank) = [disk["id"] for disk in box.json("orch", "device", "ls", "h2")[0]["devices"]]
    lab.ssh("h2", f"dd if=/dev/urandom of={used} bs=4k count=1 conv=fsync")
    console = visit(serve(), "operator", "#/hosts/h1")
    tab = console.page
    expect(console.card("Disks")).to_contain_text("osd.0")
    console.audit("lab-host")

    console.open("#/services")
    for name in ("mon", "mgr", "osd.first"):
        expect(tab.get_by_role("row", name=name).first).to_contain_text(
            re.compile(rf"([12]) of \1 daemon.*{RELEASE}\.2\.")
        )
    console.audit("lab-services")

    console.open("#/drive-groups/new")
    tab.get_by_label("Name", exact=True).fill("second")
    tab.get_by_label("Names").fill("h2")
    tab.get_by_label("Most on a host").fill("1")
    preview = console.card("What it would take")
    expect(preview).to_contain_text("It would make 1 OSD")
    expect(preview).to_contain_text(re.compile(f"{blank[0].removeprefix('/dev/')}Becomes 1 OSD"))
    expect(preview).to_contain_text("It has data in its first or last MiB")
    console.audit("lab-drive-group")

    console.button("Save").click()
    console.button("Save").click()
    expect(tab.get_by_role("row", name="osd.second")).to_contain_text("1 of 1 daemon", timeout=600_000)
    console.open("#/hosts/h2")
    expect(console.card("Disks").get_by_role("row", name=blank[0])).to_contain_text("osd.2")
    eventually(lambda: "3 up" in lab.ssh("h1", "ceph osd stat").stdout, 120)
    console.open("#/")
    console.audit("lab-overview")

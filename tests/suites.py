"""The slow suites, which `make test-slow SUITE=NAME` runs one at a time. Each is meant to end within 25 minutes."""

import sys
from typing import NamedTuple

import pytest


class Suite(NamedTuple):
    about: str
    files: list[str]
    minutes: int | None = None
    """As last measured, on two cores with the lab's cache filled."""
    choosing: tuple[str, ...] = ("-m", "slow")


def slow(*names):
    return [f"tests/slow/{folder}{'/' * bool(folder)}test_{name}.py" for folder, _, name in map(_split, names)]


def _split(name):
    return name.rpartition("/")


def lab(*names):
    return [path.replace("tests/slow", "tests/lab") for path in slow(*names)]


SUITES = {
    "ceph": Suite(
        "CI's tests of Ceph, with destroying and replacing disks", lab("ceph", "orchestrator", "ceph_orch"), 16, ()
    ),
    "ceph-keys": Suite("Keys and their rotation; IPv6", slow("ceph_keys", "ceph_ipv6"), 6),
    "ceph-mirroring": Suite("Pools and a file system, mirrored between two sites", slow("ceph_mirroring"), 5),
    "ceph-s3": Suite("S3's users, quotas and buckets; CHAP", slow("ceph_s3"), 2),
    "ceph-served": Suite(
        "`ceph orch`, the dashboard, the console, and the manual's web tier and new service",
        slow("ceph_orch", "served_ceph", "console", "web_tier", "ceph_recipe"),
        9,
    ),
    "console-daemons": Suite(
        "Stops, maintenance and erasures in a browser, with failing steps and dead hosts",
        slow("console_procedures"),
        9,
        ("-k", "stop_and_start or maintenance or erasure"),
    ),
    "console-osds": Suite(
        "The same for replacing a disk, and a drain", slow("console_procedures"), 7, ("-k", "replacement or drain")
    ),
    "console-upgrade": Suite(
        "The same for an upgrade from Ceph 16 to 18", slow("console_procedures"), 4, ("-k", "upgrade")
    ),
    "ceph-settings": Suite(
        "Cephadm's specs, pools, ranks, exports, and restarts for options", slow("ceph_settings"), 5
    ),
    "ceph-adoption": Suite("A cluster built by hand is adopted and operated", slow("adoption"), 7),
    "ceph-recovery": Suite("A lost store is recovered, and a host is reinstalled", slow("recovery"), 4),
    "ceph-faults": Suite("Used and shared disks, kills and power cuts", slow("ceph_faults", "shared_disks"), 9),
    "ceph-ingress": Suite("Virtual addresses and TLS, through power cuts", slow("ceph_ingress"), 7),
    "ceph-crashes": Suite("A crash after each side effect", slow("ceph_crashes"), 10),
    "ceph-lvm": Suite("LVM and encryption, under QEMU", slow("lvm"), 9),
    "ceph-disks": Suite("Multipath, partitions and disks with no serial number, under QEMU", slow("real_disks"), 7),
    "ceph-guest": Suite("Named volumes, and adopting ceph-volume's OSDs, under QEMU", slow("guest_clusters"), 7),
    "ceph-upgrade": Suite("From Ceph 16 to 18 to 20", slow("upgrade"), 18),
    "reboot": Suite("Rolling reboots of a cluster under a client, and of a site of tasks", slow("reboot"), 4),
    "monitoring": Suite(
        "Prometheus, Alertmanager and the node exporter, alone and for Ceph; the dashboard",
        slow("monitoring", "ceph_monitoring"),
        3,
    ),
    "packages": Suite(
        "dnf5, and one host's packages through two upgrades", lab("packages/package_managers", "packages/real_upgrade")
    ),
    "library-data": Suite(
        "PostgreSQL, MariaDB, RabbitMQ and Ceph's client, on Debian 12, 13 and 14",
        slow("library_data/servers", "library_data/ceph_client"),
        7,
    ),
    "library-clusters": Suite("MariaDB and RabbitMQ on three hosts, through power cuts", slow("library_data/clusters")),
    "library-web": Suite("HAProxy, keepalived, nginx and chrony, on Debian 12, 13 and 14", slow("library_web"), 8),
    "openstack": Suite(
        "A cloud of three control hosts, built with kills; options, keys and passwords", slow("openstack/changes"), 19
    ),
    "openstack-hosts": Suite(
        "The same cloud's hosts come, go and reboot", slow("openstack/hosts"), 23, ("-k", "guest")
    ),
    "openstack-power": Suite("One of them loses power, and then all", slow("openstack/hosts"), 22, ("-k", "not guest")),
    "ceph-simulated": Suite("Random operations, and 4,320 OSDs; no lab", slow("generated_operations", "many_osds")),
    "resource-crashes": Suite("A crash at each request of a tenant, against a fake", slow("resource_crashes"), 12),
    "task-crashes": Suite("A crash at each side effect of tasks", slow("task_crashes")),
    "kernel-tasks": Suite("sysctl, nftables and a disk's mount through a boot, under QEMU", slow("kernel_tasks")),
    "limits": Suite(
        "Limits, fuzzing and damaged files; no lab", slow("every_limit", "long_fuzzing", "every_flipped_bit")
    ),
    "installing": Suite("Wheels, and the examples in --help; no lab", slow("installing", "help_examples")),
    "stores": Suite("Long histories and outages", [*slow("long_histories", "full_servers"), *lab("stores/servers")]),
    "server": Suite(
        "The API under fuzzing, the console in a browser, and Puppet",
        [
            *slow("server_fuzz", "puppet_server"),
            *lab("server_fuzz", "console/safety", "console/simulated", "console/pages", "console/repairs"),
            *lab("console/cloud", "console/deployments", "console/procedures"),
        ],
    ),
    "cloud": Suite(
        "Longer operations, the launcher, and openstacksdk",
        [
            *slow("cloud/longer_operations", "cloud/through_nova", "cloud/launcher"),
            *lab("cloud/adoption", "cloud/script"),
        ],
    ),
    "cloud-variants": Suite(
        "The script on each variant of the current release", slow("cloud/every_variant"), None, ("-k", "not zed")
    ),
    "cloud-zed": Suite("The same, and CI's tests, on Zed", slow("cloud/every_variant"), None, ("-k", "zed")),
    "cloud-services": Suite("Heat, ironic, manila, designate, octavia and magnum", slow("cloud/other_services")),
    "resources": Suite(
        "A whole tenant with machines, every collection, kills, and importing a project",
        slow("cloud/resources"),
    ),
    "cloud-extras": Suite(
        "Tags, locks, access, aggregates and neutron's further plug-ins", slow("cloud/access", "cloud/network_extras")
    ),
    "cloud-shade": Suite("The shade layer", slow("cloud/shade")),
    "cloud-ansible": Suite(
        "The playbook and every module",
        [*slow("cloud/modules", "cloud/extra_modules", "cloud/moved_modules"), *lab("cloud/playbook")],
    ),
    "machines": Suite(
        "Hosts from the cloud",
        [*slow("cloud/machine_changes"), *lab("cloud/machines")],
        None,
        ("-k", "not ceph and not cluster"),
    ),
    "machines-ceph": Suite(
        "Ceph on hosts from the cloud",
        [*slow("cloud/machine_changes"), *lab("cloud/machines")],
        None,
        ("-k", "ceph or cluster"),
    ),
}


def listing():
    rows = [(name, f"{it.minutes} min" if it.minutes else "not timed", it.about) for name, it in SUITES.items()]
    return "\n".join(f"{name:<16}{time:>9}  {about}" for name, time, about in rows)


def main(names):
    if len(names) == 1 and (suite := SUITES.get(names[0])):
        return pytest.main(["-q", "--timeout=1500", "--durations=10", *suite.choosing, *suite.files])
    print(listing())
    print("\nRun one with: sudo make test-slow SUITE=NAME [SYSTEM=bookworm|trixie|forky]")
    return f"There is no suite '{' '.join(names)}'." if names else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""The bundled library on real hosts, each component with a real client."""

import hashlib
import subprocess

import pytest

from lab.hostlab import repository
from lab.hostlab.layout import SYSTEMS

MEMCACHED = ("memcached", "libevent-2.1-7", "libmemcached-tools", "libmemcached11", "libmemcachedutil2", "libhashkit2")
CACHE = """
include: [HOSTS]
components:
  cache:
    use: moorage:memcached
    placement: {hosts: [h1]}
  client:
    placement: {hosts: [h1, h2]}
    after: [cache]
    tasks:
      - {name: tools, package: {names: [libmemcached-tools]}}
"""
ON_THE_NETWORK = """
values:
  - link: {cache.listen: "{{ host.address }}"}
    set: {cache.port: 11311, cache.megabytes: 128, cache.largest_item_megabytes: 4, cache.threads: 2}
"""


def offer(lab, hosts, packages, folder):
    """Let hosts install packages that the lab's repository lacks, from a repository on their own disks."""
    repository.download(folder, SYSTEMS[0], packages)
    records = []
    for path in sorted(folder.glob("*.deb")):
        fields = subprocess.check_output(["dpkg-deb", "--field", path], text=True)
        name = path.name.partition("_")[0] + ".deb"
        content = path.rename(folder / name).read_bytes()
        records.append(
            f"{fields}Filename: ./{name}\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
        )
    (folder / "Packages").write_text("\n".join(records))
    archive = subprocess.check_output(["tar", "-cC", folder, "."])
    script = (
        "mkdir -p /srv/offered && tar -xC /srv/offered && chmod -R a+rX /srv/offered"
        " && echo 'deb [trusted=yes] file:/srv/offered ./' > /etc/apt/sources.list.d/offered.list && apt-get -qq update"
    )
    for host in hosts:
        subprocess.run(["ssh", "-F", lab.ssh_config, host, script], input=archive, check=True, timeout=120)
    lab.special = True


@pytest.mark.timeout(400)
def test_memcached(lab, box, tmp_path):
    def run(host, program, *arguments, check=True):
        return lab.ssh(host, " ".join([program, f"--servers={box.get('cache.endpoint')}", *arguments]), check=check)

    offer(lab, ("h1", "h2"), MEMCACHED, tmp_path / "packages")
    box.write(CACHE.replace("HOSTS", str(lab.hosts_file)))
    assert box.converge()[:3] == ["cache.package", "cache.config", "cache.server"]
    lab.ssh("h1", "printf ahoy > greeting")
    run("h1", "memccp", "greeting")
    assert run("h1", "memccat", "greeting").stdout.strip() == "ahoy"
    assert lab.ssh("h1", "ps -o user= -C memcached").stdout.split() == ["memcache"]
    address = lab.ssh("h1", "hostname -I").stdout.split()[0]
    assert lab.ssh("h2", f"memcping --servers={address}", check=False).returncode != 0
    assert box.converge() == []

    box.write(ON_THE_NETWORK, "values.yaml")
    assert box.converge() == ["cache.config", "cache.server"]
    lab.ssh("h2", "head -c 3000000 /dev/urandom > large")
    run("h2", "memccp", "large")
    run("h2", "memccat", "--file=copy", "large")
    lab.ssh("h2", "cmp large copy")
    statistics = run("h2", "memcstat").stdout
    assert f"limit_maxbytes: {128 << 20}" in statistics and "threads: 2" in statistics

    lab.ssh("h1", "systemctl stop memcached")
    assert box.converge() == ["cache.server"]
    run("h2", "memcping")

    box.destroy()
    assert run("h2", "memcping", check=False).returncode != 0
    assert "Moorage" not in lab.ssh("h1", "cat /etc/memcached.conf").stdout

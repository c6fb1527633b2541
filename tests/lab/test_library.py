"""The bundled library on real hosts, each component with a real client."""

import pytest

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


@pytest.mark.timeout(400)
def test_memcached(lab, box):
    def run(host, program, *arguments, check=True):
        return lab.ssh(host, " ".join([program, f"--servers={box.get('cache.endpoint')}", *arguments]), check=check)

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

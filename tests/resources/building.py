"""A module that builds a cloud and uses it. A task stands for each service, and a fake at the wire for their APIs."""

import ssl
import subprocess

import pytest

from lab.cloudlab.installation import FakeInstallation
from tests.support import HERE, Sandbox

MODULE = """
settings:
  url: {type: string}
  folder: {type: string}
  authority: {generate: authority}
  admin_password: {type: string, generate: password}
  nova_password: {type: string, generate: password}
  demo_password: {type: string, generate: password}
  admin:
    type: object
    link:
      cacert: "{{ self.authority }}"
      region_name: RegionOne
      connect_retries: 0
      auth:
        auth_url: "{{ members('<module>_keystone')[0].url }}"
        username: admin
        password: "{{ self.admin_password }}"
        project_name: admin
        user_domain_id: default
        project_domain_id: default
components:
  <module>_keystone:
    settings:
      url: {type: string, output: {task: start}}
      given: {type: string, link: "{{ <module>.url }}"}
      folder: {type: string, link: "{{ <module>.folder }}"}
    tasks:
      - {name: conf, file: {path: "{{ folder }}/keystone", content: up}}
      - {name: start, command: {run: [echo, "{{ given }}/v3"]}}
  <module>_nova:
    after: [<module>_catalog]
    settings:
      folder: {type: string, link: "{{ <module>.folder }}"}
    tasks:
      - {name: conf, file: {path: "{{ folder }}/nova", content: up}}
resources:
  <module>_catalog:
    after: [<module>_keystone]
    cloud: "{{ <module>.admin }}"
    services: {nova: {type: compute}, neutron: {type: network}, glance: {type: image}}
    endpoints:
      nova: {service: nova, interface: public, region: RegionOne, url: "{{ <module>.url }}/compute/v2.1"}
      neutron: {service: neutron, interface: public, region: RegionOne, url: "{{ <module>.url }}/network"}
      glance: {service: glance, interface: public, region: RegionOne, url: "{{ <module>.url }}/image"}
    projects: {service: {}, demo: {}}
    users:
      nova: {password: "{{ <module>.nova_password }}"}
      demo: {password: "{{ <module>.demo_password }}", default_project: demo}
    roles: {member: {}}
    grants:
      nova: {user: nova, project: service, role: admin}
      demo: {user: demo, project: demo, role: member}
  <module>_offers:
    after: [<module>_nova]
    cloud: "{{ <module>.admin }}"
    flavors: {small: {ram: 512, vcpus: 1, disk: 1}}
    quotas: {network.port: {project: demo, limit: 70}}
    networks: {public: {external: true, network_type: flat, physical_network: physnet1}}
    subnets: {public: {network: public, cidr: 192.0.2.0/24, dhcp: false}}
  <module>_demo:
    after: [<module>_offers]
    cloud:
      cacert: "{{ <module>.authority }}"
      auth:
        auth_url: "{{ <module>.admin.auth.auth_url }}"
        username: demo
        password: "{{ <module>.demo_password }}"
        project_name: demo
        user_domain_id: default
        project_domain_id: default
"""
SITE = """
components:
  os:
    use: parts/cloud.yaml
    placement: {hosts: [here]}
"""
IMAGE = """\
    resources:
      os_offers:
        images: {base: {file: disk.img, visibility: public}}
"""


@pytest.fixture
def tls():
    return ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)


@pytest.fixture
def fake(tls):
    with FakeInstallation(tls) as fake:
        yield fake


@pytest.fixture
def site(fake, tls, tmp_path):
    """The fake's certificate is from the authority that the site generates."""
    site = Sandbox(tmp_path / "site").write(MODULE, "parts/cloud.yaml").write("no disk at all", "disk.img")
    site.write(f"{HERE}{SITE}{IMAGE}values: [{{set: {{os.url: '{fake.url}', os.folder: {tmp_path}}}}}]\n").commit()
    (tmp_path / "authority").write_text(site.get("os.authority", reveal=True))
    issue = "req -x509 -CA authority -newkey ed25519 -nodes -subj /CN=fake -keyout key -out cert"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(
        ["openssl", *f"{issue} {extensions}".split()], cwd=tmp_path, capture_output=True, check=True, timeout=60
    )
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    return site


def while_up(fake, folder):
    """Let each API answer only while the task that stands for its service is in place."""
    answer = fake.answer

    def guarded(request):
        service = "keystone" if request.path.startswith("/v3") else "nova"
        return answer(request) if (folder / service).exists() else None

    fake.answer = guarded

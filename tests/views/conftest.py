import pytest

SITE = """
hosts:
  db1: {address: 192.0.2.21, labels: [db]}
  web1: {address: 192.0.2.11, labels: [web, eu]}
  web2: {address: 192.0.2.12, labels: [web, eu]}
  web3: {address: 192.0.2.13, labels: [web]}
components:
  db:
    settings:
      port: {type: integer, default: 5432, maximum: 65535}
      password: {type: string, secret: true, generate: password}
      address: {type: string, link: "{{ hosts.db1.address }}"}
  app:
    placement: {label: web}
    settings:
      workers: {type: integer, default: 4}
      port: {type: integer, default: 8080}
      db_port: {type: integer, link: "{{ db.port }}"}
      dsn: {type: string, link: "pg://app:{{ db.password }}@{{ db.address }}:{{ db.port }}"}
      url: {type: string, link: "http://{{ host.address }}:{{ self.port }}"}
    tasks:
      - {name: config, file: {path: /etc/app.conf, content: "{{ app.dsn }}"}}
  front:
    placement: {hosts: [db1]}
    settings:
      backends: {type: array, link: "{{ members('app') | map(attribute='url') | list }}"}
values:
  - set: {app.workers: 8}
  - {label: eu, set: {app.workers: 16}}
  - {host: web1, set: {app.workers: 2}}
"""


@pytest.fixture
def shop(box):
    """A committed site. Its addresses are for documentation, and nothing here connects to them."""
    box.write(SITE).commit()
    return box

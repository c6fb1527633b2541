# One of every section that a site file can have. surface.py notes the keys that each accepts,
# and tests/files/test_keys.py compares them with the editor's schema.
labels: {name: {implies: other}}
site: {name: x}
host_defaults: {ssh: {user: x}, sudo_password: {env: X}}
hosts: {NAME: {ssh: {user: x}, sudo_password: {env: X}}}
values: [{set: {}}]
components:
  NAME:
    placement: {count: 1}
    migrations: [{from: "0"}]
    claims: {each: "{{ ['a'] }}", cure: move one}
    checks: [{that: x, message: x}]
    settings:
      generated: {generate: {kind: uuid}}
      nested: {items: {}}
      fetched: {from: {env: X}}
      printed: {output: {task: command}}
    tasks:
      - {name: file, file: {path: /x}}
      - {name: line, line: {path: /x}}
      - {name: block, block: {path: /x}}
      - {name: ini, ini: {path: /x, option: x}}
      - {name: download, download: {path: /x, url: x}}
      - {name: unarchive, unarchive: {path: /x, url: x}}
      - {name: git, git: {path: /x, repo: x}}
      - {name: command, command: {run: [x]}}
      - {name: package, package: {names: [x]}}
      - {name: user, user: {name: x}}
      - {name: group, group: {name: x}}
      - {name: authorized_key, authorized_key: {user: x, key: x}}
      - {name: repository, repository: {name: x, url: x, key_file: x}}
      - {name: unit, unit: {name: x, state: x}}
      - {name: dropin, dropin: {unit: x, content: x}}
      - {name: timer, timer: {run: [x], every: 1}}
      - {name: sysctl, sysctl: {name: x, value: x}}
      - {name: mount, mount: {path: x, src: x, fstype: x}}
      - {name: nftables, nftables: {rule: x}}
      - {name: certificate, certificate: {authority: x}}
      - {name: service, service: {run: [x]}}
      - {name: puppet, puppet: {manifest: x}}
      - {name: ansible, ansible: {playbook: x}}
      - {name: container, container: {image: x}}
  MODULE: {components: {}, ceph: {}}
resources:
  name: {cloud: x}
machines:
  name:
    cloud: [{name: x}]
    image: x
    flavor: {ram: 1}
    network: {cidr: 192.0.2.0/24}
    volumes: [{size: 1}]
    lasting_volumes: {name: {size: 1}}
    allow: [{port: 1}]
    user_data: {translator: x}
ceph:
  pools: {NAME: {erasure: {k: 2, m: 1}}}
  clients: {NAME: {caps: {mon: x}}}
  orchestrator: {server: x}
  dashboard: {}
  repository: {url: x}
  filesystems: {NAME: {}}
  crush_rules: {NAME: {erasure: {k: 2}}}
  mirroring: {pools: {NAME: {}}, filesystems: {NAME: {directories: {/NAME: {}}}}}
  s3: {users: {NAME: {quota: {}}}, buckets: {name: {owner: NAME, quota: {}}}}
---
{service_type: host, hostname: x}
---
{service_type: mon, placement: {hosts: [{hostname: x}], host_pattern: {pattern: x}}, spec: {}}
---
{service_type: mgr, spec: {}}
---
{service_type: crash, spec: {}}
---
{service_type: node-exporter, spec: {}}
---
{service_type: prometheus, spec: {}}
---
{service_type: alertmanager, spec: {user_data: {}}}
---
{service_type: mds, service_id: x, spec: {}}
---
{service_type: rgw, service_id: x, spec: {}}
---
{service_type: ingress, service_id: x, spec: {}}
---
{service_type: nfs, service_id: x, spec: {exports: [{filesystem: x}]}}
---
{service_type: iscsi, service_id: x, spec: {chap: {user: x}, mutual_chap: {user: y}}}
---
{service_type: rbd-mirror, spec: {}}
---
{service_type: cephfs-mirror, spec: {}}
---
{service_type: osd, service_id: x, placement: {label: x}, spec: {data_devices: {paths: [{path: /dev/x}]}}}

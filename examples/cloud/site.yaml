# From an empty cloud project to Ceph, and an application that uses it. `make demo-cloud` runs this on the lab.
# For a cloud of your own, change `cloud` and `image`. The network can then be any, or left out.
site: {name: demo}

machines:
  storage:
    cloud: lab-other
    count: 3
    image: debian-12
    flavor: {ram: 4096, vcpus: 2}
    volumes: [{size: 5}]
    network: {cidr: 10.213.0.128/25}
    labels: [ceph]

ceph:
  pools:
    notes: {application: notes, size: 3}
  clients:
    writer: {caps: {mon: allow r, osd: allow rw pool=notes}}

components:
  writer:
    placement: {label: ceph, count: 1}
    after: [ceph]
    settings:
      conf:    {type: string, link: "{{ ceph.conf }}"}
      keyring: {type: string, link: "{{ ceph.clients.writer.keyring }}"}
      note:    {type: string, link: "Hello from {{ host.name }} at {{ host.address }}"}
    tasks:
      - name: conf
        file: {path: /etc/writer.conf, content: "{{ writer.conf }}"}
      - name: keyring
        file: {path: /etc/writer.keyring, mode: "0600", content: "{{ writer.keyring }}"}
      - name: write
        command:
          run: [rados, -c, /etc/writer.conf, -k, /etc/writer.keyring, --id, writer, -p, notes, put, greeting, "-"]
          stdin: "{{ writer.note }}\n"
---
service_type: osd
service_id: all
placement: {label: ceph}
spec: {data_devices: {all: true}}

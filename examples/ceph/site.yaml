# Ceph on the lab's three hosts, and a component that uses it. `make demo-ceph` runs this.
# For hosts of your own, declare them in place of the include, and change the label and the network.
# Every blank disk on them becomes an OSD.
site: {name: demo-ceph}
include: [../../.lab/hosts.yaml]

ceph:
  public_network: 10.213.0.0/24
  pools:
    notes: {application: notes, size: 3}
  clients:
    writer: {caps: {mon: allow r, osd: allow rw pool=notes}}
---
service_type: mon
placement: {label: lab}
---
service_type: mgr
placement: {label: lab, count: 2}
---
service_type: osd
service_id: all
placement: {label: lab}
spec: {data_devices: {all: true}}

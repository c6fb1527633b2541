ceph:
  public_network: 192.0.2.0/24
  pools: {images: {application: rbd, size: 1}}
  clients: {glance: {caps: {mon: profile rbd}}}
---
{service_type: host, hostname: node1, addr: 192.0.2.1, labels: [ceph]}
---
{service_type: mon, placement: {label: ceph}}
---
{service_type: osd, service_id: all, placement: {label: ceph}, spec: {data_devices: {size: "1T:"}}}

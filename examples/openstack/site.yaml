# A private cloud on three of the lab's hosts, with one guest. `make demo-openstack` runs this.
# For hosts of your own, change the hosts, the addresses and the image, and leave out what is marked as the lab's.
# Every blank disk of a storage host becomes an OSD.
site: {name: demo-openstack}

host_defaults: {sudo: true, ssh: {user: ops, config: ../../.lab/ssh_config}}
hosts:
  h1: {address: 10.213.0.11, labels: [storage, control]}
  h2: {address: 10.213.0.12, labels: [storage, compute], addresses: {tunnel: 10.216.0.12}}
  h3: {address: 10.213.0.13, labels: [storage, compute], addresses: {tunnel: 10.216.0.13}}

components:
  cloud: {use: "moorage:openstack"}

values:
  - set:
      cloud.address: 10.213.0.100
      cloud.external_interface: eth2
  # The lab has two cores, no KVM, and no Open vSwitch in its kernel.
  - set: {cloud.workers: 1, cloud.virt_type: qemu, cloud.datapath: netdev, cloud.tunnel_interface: eth1}

resources:
  base:
    after: [cloud]
    cloud: "{{ cloud.admin }}"
    flavors:
      tiny: {ram: 192, vcpus: 1, disk: 1}
    images:
      tiny: {file: ../../.lab/guest.raw, visibility: public}
    networks:
      public: {external: true, network_type: flat, physical_network: external}
      private: {}
    subnets:
      public:
        network: public
        cidr: 10.213.0.0/24
        gateway_ip: 10.213.0.2
        dhcp: false
        allocation_pools: [{start: 10.213.0.200, end: 10.213.0.250}]
      private: {network: private, cidr: 10.217.0.0/24}
    routers:
      edge: {external_network: public, subnets: [private]}
    security_groups:
      web: {rules: [{protocol: tcp, port: 80}, {protocol: icmp}]}
    servers:
      first: {image: tiny, flavor: tiny, networks: [private], security_groups: [web]}
    floating_ips:
      first: {server: first, pool: public}
---
service_type: mon
placement: {label: storage}
---
service_type: mgr
placement: {label: storage, count: 2}
---
service_type: osd
service_id: all
placement: {label: storage}
spec: {data_devices: {all: true}}

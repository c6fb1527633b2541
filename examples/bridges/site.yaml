# This site makes Open vSwitch the default bridge provider by subclassing the component's translator.
hosts:
  here: {connection: local}

components:
  network:
    use: network/component.yaml
    placement: {hosts: [here]}
    translators: {scheme: "ovs.py:OvsScheme"}

values:
  - set:
      network.bridges:
        br-tenant: {ports: [eth1]}
        br-admin: {ports: [eth0], provider: linux}

description: Open vSwitch and OVN's controller on a compute host.

settings:
  external_interface:
    description: The module's, unless this host's has another name.
    <<: &interface {type: string, pattern: "^[A-Za-z0-9_.-]{1,15}$", optional: true}
    default_link: "{{ <module>.external_interface }}"
  tunnel_interface:
    description: The same.
    <<: *interface
    default_link: "{{ <module>.tunnel_interface }}"
  tunnel_address:
    description: Where guests' traffic from other hosts arrives. By default it is the host's `addresses.tunnel`, if it has one.
    type: string
    default_link: "{{ host.addresses.tunnel | default(<module>_compute_host.address) }}"
  datapath: {type: string, link: "{{ <module>.datapath }}"}
  mtu: {type: integer, link: "{{ <module>.mtu }}"}
  authority: {type: string, link: "{{ <module>.ovn_authority }}"}
  southbound: {type: string, link: "{{ members('<module>_ovn')[0].southbound }}"}
  own_addresses:
    type: array
    link: "{{ host.facts.interfaces.values() | map(attribute='addresses') | flatten | map('ipaddr', 'address') | list }}"

checks:
  - about: external_interface
    that: self.external_interface is not defined or self.external_interface in host.facts.interfaces
    message: "{{ host.name }} has no interface {{ self.external_interface }}"
    cure: "it has {{ host.facts.interfaces | join(', ') }}"
  - about: external_interface
    that: not host.facts.interfaces[self.external_interface | default('')].addresses | default([])
    message: "{{ self.external_interface }} of {{ host.name }} has an address, at which the host could no longer be reached"
    cure: name an interface that the host does not use
  - about: tunnel_interface
    that: self.tunnel_interface is not defined or self.tunnel_interface in host.facts.interfaces
    message: "{{ host.name }} has no interface {{ self.tunnel_interface }}"
    cure: "it has {{ host.facts.interfaces | join(', ') }}"
  - about: tunnel_interface
    that: not host.facts.interfaces[self.tunnel_interface | default('')].addresses | default([])
    message: "{{ self.tunnel_interface }} of {{ host.name }} has an address, at which the host could no longer be reached"
    cure: name an interface that the host does not use
  - about: tunnel_interface
    that: self.tunnel_interface is not defined or self.tunnel_interface != self.external_interface | default('')
    message: "{{ self.tunnel_interface }} is also the external interface"
    cure: give each its own
  - about: tunnel_interface
    that: self.tunnel_interface is not defined or self.datapath == 'netdev'
    message: only the datapath netdev takes a 'tunnel_interface'
    cure: take it out; the kernel finds the interface of the host's addresses.tunnel
  - about: host
    that: self.tunnel_interface is not defined or self.tunnel_address != <module>_compute_host.address
    message: "{{ host.name }} has no address for its tunnel interface"
    cure: "give it one in a network of its own, as in addresses: {tunnel: ADDRESS}"
  - about: host
    that: self.tunnel_interface is defined or self.tunnel_address in self.own_addresses
    message: "{{ self.tunnel_address }} is on no interface of {{ host.name }}"
    cure: name one that is

serial: 1
start_together: true
tasks:
  - name: package
    package: {names: [openvswitch-switch, ovn-host, iproute2], without_starting: ["ovn*"]}
  - name: switch
    service: {unit: openvswitch-switch.service}
  - name: certificate
    certificate:
      authority: "{{ authority }}"
      path: /etc/ovn/chassis.crt
      privatekey_path: /etc/ovn/chassis.key
      ca_path: /etc/ovn/chassis-ca.crt
      subject_alt_name: ["{{ host.name }}"]
      days: 3650
  - name: script
    file: {path: /usr/local/sbin/moorage-bridges, template: bridges.sh.j2, mode: "0755"}
  - name: unit
    dropin:
      unit: ovn-controller.service
      content: |
        [Service]
        ExecStartPre=/usr/local/sbin/moorage-bridges
        # With --restart it leaves its flows, so that guests keep their network meanwhile.
        ExecStop=
        ExecStop=/usr/bin/ovn-appctl -t ovn-controller exit --restart
        Restart=always
        RestartSec=2
  - name: controller
    service:
      unit: ovn-host.service
      ready: {command: [sh, -c, "ovn-appctl -t ovn-controller connection-status | grep -qx connected"], timeout: 2m}
      restart_on: [certificate, script, unit]
  # In userspace, Open vSwitch writes a new tap's flags just when libvirt does, and so may take it down again.
  - name: taps
    when: datapath == 'netdev'
    service:
      run:
        - sh
        - -c
        - |
          while sleep 2; do
            ip -brief link show type tun | grep '^tap.* DOWN ' | while read -r name _; do ip link set "$name" up; done
          done

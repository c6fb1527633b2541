use: service.yaml

settings:
  project: {default: neutron}
  user: {default: root}
  path: {default: /etc/neutron/neutron_ovn_metadata_agent.ini}
  address: {link: "{{ <module>_compute_host.address }}"}
  packages: {default: [neutron-ovn-metadata-agent, haproxy]}
  daemons: {default: {neutron-ovn-metadata-agent: {notifies: false}}}
  peer_authority: {link: "{{ <module>.ovn_authority }}"}
  queue: {default: []}
  metadata_section: {default: DEFAULT}
  config:
    link:
      DEFAULT:
        state_path: /var/lib/neutron
        metadata_workers: 0
        nova_metadata_host: "{{ <module>.name }}"
        nova_metadata_protocol: https
        auth_ca_cert: "{{ self.prefix }}.ca.crt"
      ovs: {ovsdb_connection: "unix:/run/openvswitch/db.sock"}
      ovn:
        ovn_sb_connection: "{{ <module>_chassis.southbound }}"
        ovn_sb_private_key: "{{ self.prefix }}.peer.key"
        ovn_sb_certificate: "{{ self.prefix }}.peer.crt"
        ovn_sb_ca_cert: "{{ self.prefix }}.peer-ca.crt"

use: control_service.yaml

settings:
  project: {default: neutron}
  packages:
    default: [neutron-api, neutron-periodic-workers, neutron-ovn-maintenance-worker, python3-pymysql, python3-memcache]
  apis: {default: {neutron-api: {port: 9696, wsgi: neutron-api, arguments: --config-file /etc/neutron/neutron.conf}}}
  daemons: {default: {neutron-periodic-workers: {}, neutron-ovn-maintenance-worker: {}}}
  logins: {default: [keystone_authtoken, nova, placement]}
  peer_authority: {link: "{{ <module>.ovn_authority }}"}
  config:
    link:
      DEFAULT:
        state_path: /var/lib/neutron
        core_plugin: ml2
        service_plugins: ovn-router,qos,trunk,port_forwarding
        api_workers: "{{ self.workers }}"
        # OVN has no agent that would call them.
        rpc_workers: 0
        global_physnet_mtu: "{{ <module>.mtu }}"
      ml2:
        type_drivers: geneve,flat,vlan
        tenant_network_types: geneve
        mechanism_drivers: ovn
        extension_drivers: port_security,qos
      ml2_type_geneve: {vni_ranges: "1:65535", max_header_size: 38}
      ml2_type_flat: {flat_networks: external}
      ml2_type_vlan: {network_vlan_ranges: external}
      ovn:
        ovn_nb_connection: "{{ <module>_ovn.northbound }}"
        ovn_nb_private_key: &key "{{ self.prefix }}.peer.key"
        ovn_nb_certificate: &certificate "{{ self.prefix }}.peer.crt"
        ovn_nb_ca_cert: &ca "{{ self.prefix }}.peer-ca.crt"
        ovn_sb_connection: "{{ <module>_ovn.southbound }}"
        ovn_sb_private_key: *key
        ovn_sb_certificate: *certificate
        ovn_sb_ca_cert: *ca
        ovn_metadata_enabled: true
        enable_distributed_floating_ip: true
  schema: {default: neutron-db-manage --config-file /etc/neutron/neutron.conf upgrade heads}

use: "moorage:haproxy"

settings:
  virtual_addresses: {link: ["{{ <module>.address }}"]}
  server_names: {default_link: "{{ [<module>.name] | reject('ip_address') | list }}"}
  authority: {link: "{{ <module>.authority }}"}
  certificate: {link: "{{ <module>.certificate }}"}
  private_key: {link: "{{ <module>.private_key }}"}
  certificate_days: {default: 825}
  servers:
    description: The control hosts' addresses.
    type: array
    link: "{{ members('<module>_control_host') | map(attribute='address') | list }}"
  services:
    default_link:
      database:
        port: 3306
        mode: tcp
        balance: failover
        servers: "{{ self.servers }}"
      keystone: &api
        port: 5000
        servers: "{{ self.servers }}"
        idle_seconds: 600
        options:
          - retry-on conn-failure empty-response
          - http-request disable-l7-retry unless METH_GET
      glance: {<<: *api, port: 9292, idle_seconds: 3600}
      placement: {<<: *api, port: 8778}
      cinder: {<<: *api, port: 8776}
      neutron: {<<: *api, port: 9696}
      nova: {<<: *api, port: 8774}
      metadata: {<<: *api, port: 8775}
      consoles: {<<: *api, port: 6080}

use: "moorage:mariadb"

settings:
  listen: {link: "{{ <module>_control_host.address }}"}
  cluster_address: {link: "{{ <module>_control_host.address }}"}
  databases:
    default:
      # The services' indexes are too long for four bytes a character.
      keystone: &database {character_set: utf8mb3}
      glance: *database
      placement: *database
      cinder: *database
      neutron: *database
      nova: *database
      nova_api: {<<: *database, owner: nova}
      nova_cell0: {<<: *database, owner: nova}
  users:
    default: {keystone: {}, glance: {}, placement: {}, cinder: {}, neutron: {}, nova: {}}
  options:
    default:
      max_connections: 2000
      skip_name_resolve: true
      # The services compare and swap rows, which fails under this.
      innodb_snapshot_isolation: false

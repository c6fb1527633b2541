use: control_service.yaml

settings:
  project: {default: nova}
  packages: {default: [nova-api, nova-conductor, nova-scheduler, nova-consoleproxy, python3-pymysql, python3-memcache]}
  masked: {default: [nova-serialproxy, nova-spicehtml5proxy]}
  apis:
    default:
      nova-api: {port: 8774, wsgi: nova-api-wsgi}
      nova-api-metadata: {port: 8775, wsgi: nova-metadata-wsgi}
  daemons: {default: {nova-conductor: {}, nova-scheduler: {}, nova-novncproxy: {notifies: false}}}
  logins: {default: [keystone_authtoken, service_user, neutron, placement, cinder]}
  peer_authority: {link: "{{ <module>.qemu_authority }}"}
  databases: {default: {database: nova, api_database: nova_api}}
  metadata_section: {default: neutron}
  config:
    link:
      DEFAULT: {my_ip: "{{ self.address }}", state_path: /var/lib/nova}
      service_user: {send_service_user_token: true}
      conductor: {workers: "{{ self.workers }}"}
      scheduler: {workers: "{{ self.workers }}", discover_hosts_in_cells_interval: 10}
      neutron: {service_metadata_proxy: true}
      vnc:
        novncproxy_host: "{{ self.address }}"
        auth_schemes: vencrypt
        vencrypt_client_key: "{{ self.prefix }}.peer.key"
        vencrypt_client_cert: "{{ self.prefix }}.peer.crt"
        vencrypt_ca_certs: "{{ self.prefix }}.peer-ca.crt"
  schema:
    # Nova fills the names in braces from its options, so that a new password needs no change of the cells.
    default: |
      database='{scheme}://{username}:{password}@{hostname}:{port}'
      nova-manage api_db sync
      cells=$(nova-manage cell_v2 list_cells)
      cell=$(echo "$cells" | awk '$2 == "cell1" { print $4 }')
      if [ -n "$cell" ]; then
        nova-manage cell_v2 update_cell --cell_uuid "$cell" --database_connection "$database/nova" --transport-url "$QUEUE"
      else
        nova-manage cell_v2 map_cell0 --database_connection "$database/nova_cell0"
        nova-manage cell_v2 create_cell --name cell1 --database_connection "$database/nova" --transport-url "$QUEUE"
      fi
      nova-manage db sync
  schema_env:
    link:
      QUEUE: >-
        {% for it in members('<module>_control_host') -%}
        {% set n = loop.index if loop.length > 1 else '' -%}
        {{ 'rabbit://' if loop.first else ',' }}{{ '{username%s}:{password%s}@{hostname%s}:{port%s}' | replace('%s', n | string) }}
        {%- endfor %}/nova

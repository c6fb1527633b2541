use: control_service.yaml

settings:
  project: {default: placement}
  packages: {default: [placement-api, python3-pymysql, python3-memcache]}
  apis: {default: {placement-api: {port: 8778, wsgi: placement-api, threads: 4}}}
  logins: {default: [keystone_authtoken]}
  config:
    link:
      api: {auth_strategy: keystone}
      placement_database: {max_retries: -1, connection_recycle_time: 600}
  secrets:
    link:
      placement_database: {connection: "{{ self.database_url }}/placement"}
  schema: {default: placement-manage db sync}

use: control_service.yaml

settings:
  project: {default: placement}
  packages: {default: [placement-api, python3-pymysql, python3-memcache]}
  apis: {default: {placement-api: {port: 8778, wsgi: placement-api, threads: 4}}}
  logins: {default: [keystone_authtoken]}
  databases: {default: {placement_database: placement}}
  config:
    link:
      api: {auth_strategy: keystone}
  schema: {default: placement-manage db sync}

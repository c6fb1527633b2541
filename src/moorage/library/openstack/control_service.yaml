use: service.yaml

settings:
  address: {link: "{{ <module>_control_host.address }}"}
  cache: {link: "{{ <module>_cache.endpoint }}"}
  databases: {default_link: {database: "{{ self.project }}"}}
  database_password: {link: "{{ <module>_database.passwords[self.project] }}"}
  database_endpoint: {link: "{{ <module>.address }}:3306"}

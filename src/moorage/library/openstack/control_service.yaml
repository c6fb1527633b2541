use: service.yaml

settings:
  address: {link: "{{ <module>_control_host.address }}"}
  cache: {link: "{{ <module>_cache.endpoint }}"}
  database_url:
    description: Its database's URL, less the name.
    type: string
    link: >-
      mysql+pymysql://{{ self.project }}:{{ <module>_database.passwords[self.project] | urlencode | replace('/', '%2F')
      }}@{{ <module>.address }}:3306

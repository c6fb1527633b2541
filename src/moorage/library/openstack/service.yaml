description: One OpenStack project's processes on a host, with their one file of options.

settings:
  options:
    description: "Options by section, such as `{DEFAULT: {debug: true}}`. They win over the module's own."
    type: object
    merge: deep
    propertyNames: {pattern: "^[A-Za-z0-9_:.-]+$"}
    additionalProperties:
      type: object
      x-cure: "put it in its section, as in {DEFAULT: {debug: true}}"
      propertyNames: {pattern: "^[A-Za-z0-9_.-]+$"}
      additionalProperties:
        type: [string, number, boolean, array]
        pattern: &line "^[^\\x00-\\x1f]*$"
        items: {type: [string, number], pattern: *line}
    default: {}
  unchecked_options:
    description: Text for the end of the file, for an option that is given several times, or that its sample lacks.
    type: string
    default: ""
  workers:
    description: The processes of each of its APIs, schedulers and conductors.
    type: integer
    minimum: 1
    default_link: "{{ <module>.workers }}"

  project: {type: string}
  user: {type: string, default_link: "{{ self.project }}"}
  packages: {type: array}
  address: {type: string}
  path: {type: string, default_link: "/etc/{{ self.project }}/{{ self.project }}.conf"}
  prefix:
    description: The start of its other files' paths.
    type: string
    link: "{{ self.path | regex_replace('[.][a-z]+$', '') }}"
  config: {description: The module's own options., type: object}
  logins: {description: The sections that log in to keystone., type: array, default: []}
  login:
    type: object
    link:
      auth_type: password
      auth_url: "{{ <module>.auth_url }}"
      username: "{{ self.project }}"
      project_name: service
      user_domain_id: default
      project_domain_id: default
      region_name: "{{ <module>.region }}"
  password: {type: string, secret: true, link: "{{ <module>.service_passwords[self.project] if self.logins else '' }}"}
  databases: {description: The database of each section that has one., type: object, default: {}}
  database_endpoint: {type: string, optional: true}
  database_password: {type: string, secret: true, optional: true}
  locks_in_database: {description: Whether its hosts take their locks there., type: boolean, default: false}
  queue:
    description: The queue's hosts, if it uses them.
    type: array
    default_link: "{{ members('<module>_queue') | map(attribute='endpoint') | list if self.project in ('nova', 'cinder', 'neutron') else [] }}"
  queue_password:
    type: string
    secret: true
    link: "{{ members('<module>_queue')[0].passwords[self.project] if self.queue else '' }}"
  metadata_section: {description: The section that takes the secret of guests' metadata., type: string, optional: true}
  metadata_secret: {type: string, secret: true, link: "{{ <module>.metadata_secret if self.metadata_section is defined else '' }}"}
  cache: {description: Its memcached., type: string, optional: true}
  ca: {type: string, link: "{{ <module>.ca }}"}
  ceph_client: {description: The client as which it uses Ceph., type: string, optional: true}
  ceph_key: {type: string, secret: true, optional: true}
  ceph_conf: {type: string, optional: true}
  peer_authority: {description: "Gives it a certificate, for OVN or QEMU.", type: string, optional: true}
  directories: {type: array, default: []}
  masked: {description: Units of its packages that are not to run., type: array, default: []}
  schema: {description: A script that brings its database up to date., type: string, optional: true}
  schema_env: {type: object, default: {}}
  daemons: {description: "By unit: the `program`, and whether it `notifies` systemd.", type: object, default: {}}
  apis: {description: "By unit: its `port` and `wsgi` file; any `arguments` and `threads`; whether it `streams`.", type: object, default: {}}

listens: "{{ [self.address] | product(self.apis.values() | map(attribute='port')) | map('join', ':') | list }}"

serial: 1
start_together: true
tasks:
  - name: units
    each: "{{ daemons | list + apis | list }}"
    file: {path: "/etc/systemd/system/{{ item }}.service", template: unit.service.j2, mode: "0644"}
  - name: systemd
    command: {run: [systemctl, daemon-reload], rerun_on: [units]}
  - name: masked
    each: "{{ masked }}"
    unit: {name: "{{ item }}.service", state: masked}
  - name: packages
    package: {names: "{{ packages }}", without_starting: ["{{ project }}*"]}
  - name: cache
    when: cache is defined
    user: {name: "{{ user }}", groups: [memcache]}
  - name: directories
    each: "{{ directories }}"
    file: {path: "{{ item }}", state: directory, owner: "{{ user }}", mode: "0750"}
  - name: checker
    file: {path: "{{ prefix }}.check", source: known_options.py, mode: "0755", secret: false}
  - name: config
    file:
      path: "{{ path }}"
      template: service.conf.j2
      owner: root
      group: "{{ user }}"
      mode: "0640"
      validate: ["{{ prefix }}.check", "{{ project }}", "%s"]
  - name: ceph
    when: ceph_client is defined
    file:
      path: "{{ prefix }}.ceph.conf"
      content: |
        {{ ceph_conf }}
        [client.{{ ceph_client }}]
        key = {{ ceph_key }}
        keyring = /dev/null
      group: "{{ user }}"
      mode: "0640"
  - name: certificate
    when: peer_authority is defined
    certificate:
      authority: "{{ peer_authority }}"
      path: "{{ prefix }}.peer.crt"
      privatekey_path: "{{ prefix }}.peer.key"
      ca_path: "{{ prefix }}.peer-ca.crt"
      subject_alt_name: ["{{ address }}"]
      days: 3650
      owner: "{{ user }}"
  - name: uwsgi
    each: "{{ apis | list }}"
    file: {path: "/etc/{{ project }}/{{ item }}.uwsgi.ini", template: uwsgi.ini.j2, mode: "0644"}
  - name: ca
    file: {path: "{{ prefix }}.ca.crt", content: "{{ ca }}", mode: "0644"}
  - name: schema
    when: schema is defined
    once: true
    command:
      run: [sh, -ec, "{{ schema }}"]
      env: "{{ schema_env }}"
      user: "{{ user }}"
      cwd: /
      timeout: 30m
      rerun_on: [packages]
  - name: daemons
    each: "{{ daemons | list }}"
    service:
      unit: "{{ item }}.service"
      restart_on: [units, config, ceph, certificate, ca]
  - name: apis
    each: "{{ apis | list }}"
    service:
      unit: "{{ item }}.service"
      ready: {http: "http://{{ address }}:{{ apis[item].port }}/", timeout: 5m}
      restart_on: [units, uwsgi, config, ceph, certificate, ca]

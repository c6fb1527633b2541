description: |
  A PostgreSQL server, with its databases and users. It installs Debian's package, replaces `pg_hba.conf` of the cluster
  `main`, and needs root and systemd. A change of `listen`, `port` or `options` restarts the server. There is no
  replication.

  ```yaml
  components:
    db: {use: "moorage:postgresql", placement: {count: 1}}
  values:
    - link: {db.listen: "{{ host.address }}"}
      set:
        db.databases: {shop: {}}
        db.users: {shop: {}, reports: {grants: {shop: read}}}
  ```

  Other components link to `members('db')[0].endpoint` and `members('db')[0].passwords.shop`, and
  `moorage rotate db.passwords.shop` changes that password. Only a declared database's owner, and the users who have a
  grant on it, can connect to it. The superuser has no password: use `sudo -u postgres psql`.

  No data is ever deleted: a database that you take out stays, and taking the component out only stops the server.
  Taking out a user or a grant needs `--allow-destroy db.accounts`. What that user owned goes to `moorage_keeper`, a
  role that cannot log in. A database's new owner gets all that the one before had in it. Users that were never declared
  are left alone.

settings:
  listen:
    description: The address or the host name on which it listens.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default: 127.0.0.1
  port:
    description: Its TCP port.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 5432
  clients:
    description: The addresses and networks from which users may log in, or `all` for any that can reach `listen`.
    type: array
    items: {type: string}
    default: [all]
  databases:
    description: >-
      By name. Each may have an `owner`, by default the user of the same name if there is one; a list of `extensions`;
      and a `locale`, which is `C.UTF-8` by default and cannot be changed later. The encoding is UTF-8.
    type: object
    merge: deep
    propertyNames:
      pattern: &name "^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,62}$"
      not:
        enum: [postgres, template0, template1]
        x-cure: PostgreSQL has that database for itself, so choose another name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        owner: {type: string, pattern: *name}
        extensions: {type: array, items: {type: string, pattern: *name}}
        locale: {type: string, pattern: *name}
    default: {}
  users:
    description: >-
      By name. Each may have `grants`, which give it `read` or `write` on the tables of databases that others own, and
      on those that the owner makes later.
    type: object
    merge: deep
    propertyNames:
      pattern: *name
      not:
        pattern: "^(pg_.*|postgres|public|none)$"
        x-cure: PostgreSQL keeps that name for itself, so choose another
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        grants: {type: object, propertyNames: {pattern: *name}, additionalProperties: {enum: [read, write]}}
    default: {}
  passwords:
    description: Each user's password. One that you give, in printable ASCII, takes the place of the generated one.
    type: object
    merge: deep
    additionalProperties: {type: string, pattern: "^[ -~]+$", x-cure: give a text of one or more printable ASCII characters}
    generate: {kind: password, each: "{{ self.users }}"}
  options:
    description: "More of `postgresql.conf`, such as `{shared_buffers: 2GB}`."
    type: object
    merge: deep
    propertyNames:
      pattern: "^[a-z][a-z0-9_.]*$"
      not:
        pattern: "^(listen_addresses|port|hba_file|unix_socket_directories|include.*)$"
        x-cure: the component manages that, so use its 'listen', 'port' or 'clients', or leave it out
    additionalProperties: {type: [string, number, boolean], pattern: "^[^\\x00-\\x1f]*$"}
    default: {}
  independent:
    description: Allows several hosts, each with a server and data of its own.
    type: boolean
    default: false
  version:
    description: >-
      The major version of the cluster. It stays when the host gets a newer Debian. Set it after `pg_upgradecluster`.
    type: string
    pattern: "^[0-9]+$"
    output: {task: version}
  address:
    description: The address for clients. It is the host's if the server listens on all of them.
    type: string
    link: "{{ host.address if self.listen in ('0.0.0.0', '::') else self.listen }}"
  endpoint:
    description: ADDRESS:PORT, for clients to link to.
    type: string
    link: "{{ '[' ~ self.address ~ ']' if ':' in self.address else self.address }}:{{ self.port }}"

listens: "{{ self.listen | ipwrap }}:{{ self.port }}"

checks:
  - about: placement
    that: self.independent or members('self') | length == 1
    message: it is on {{ members('self') | length }} hosts, whose servers would not share their data
    cure: place it on one host, or set its 'independent' to true
  - about: clients
    that: self.clients | reject('eq', 'all') | reject('ansible.utils.ip') | list == []
    message: "'{{ self.clients | reject('eq', 'all') | reject('ansible.utils.ip') | first }}' is no address or network"
    cure: write it as in 192.0.2.7 or 192.0.2.0/24
  - about: databases
    that: self.databases.values() | selectattr('owner', 'defined') | map(attribute='owner') is subset(self.users | list)
    message: >-
      the owner '{{ self.databases.values() | selectattr('owner', 'defined') | map(attribute='owner')
      | reject('in', self.users) | first }}' is not one of its 'users'
    cure: declare that user, or correct the name
  - about: users
    that: self.users.values() | map(attribute='grants', default={}) | combine | list is subset(self.databases | list)
    message: >-
      a grant is on '{{ self.users.values() | map(attribute='grants', default={}) | combine
      | reject('in', self.databases) | first }}', which is not one of its 'databases'
    cure: declare that database, or correct the name
  - about: passwords
    that: self.passwords | list is subset(self.users | list)
    message: one of its 'passwords' is for a name that is not one of its 'users'
    cure: declare that user, or correct the name

tasks:
  - name: package
    package: {names: [postgresql, python3]}
  - name: version
    command:
      run: [sh, -s]
      stdin: |
        for version in $(ls -v /etc/postgresql); do
          grep -sqx auto "/etc/postgresql/$version/main/start.conf" && echo "$version" && exit
        done
        echo "PostgreSQL has no cluster 'main' that starts by itself: make one with pg_createcluster" >&2
        exit 1
  - name: config
    file:
      path: /etc/postgresql/{{ version }}/main/conf.d/moorage.conf
      template: postgresql.conf.j2
      owner: postgres
      mode: "0640"
      validate: ["/usr/lib/postgresql/{{ version }}/bin/postgres", -C, port, -D, /var/lib/postgresql, "--config-file=%s"]
  - name: access
    file:
      path: /etc/postgresql/{{ version }}/main/pg_hba.conf
      template: pg_hba.conf.j2
      owner: postgres
      mode: "0640"
  - name: boot
    dropin:
      unit: postgresql@{{ version }}-main.service
      content: |
        [Unit]
        Wants=network-online.target
        After=network-online.target
  - name: server
    service:
      unit: postgresql@{{ version }}-main.service
      ready: {command: [pg_isready, --host=/var/run/postgresql, "--port={{ port }}"], timeout: 10m}
      restart_on: [config]
      reload_on: [access]
  - name: tool
    file: {path: /usr/local/sbin/moorage-postgresql, source: postgresql_accounts.py, mode: "0755", secret: false}
  - name: accounts
    command:
      run: [/usr/local/sbin/moorage-postgresql, apply]
      dry_run: [/usr/local/sbin/moorage-postgresql, plan]
      user: postgres
      env: {PGHOST: /var/run/postgresql, PGPORT: "{{ port }}"}
      stdin: |
        {
          "databases": {{ databases | tojson }},
          "users": {{ users | tojson }},
          "passwords": [{% for name in users %}[{{ name | tojson }}, {{ passwords[name] | tojson }}]{{ "" if loop.last else ", " }}{% endfor %}]
        }

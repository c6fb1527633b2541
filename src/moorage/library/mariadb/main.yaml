description: |
  A MariaDB server, or on several hosts a Galera cluster, with its databases and users. It installs Debian's packages, and
  needs root and systemd. A change of `listen`, `port` or `options` restarts the servers, one at a time.

  ```yaml
  components:
    db: {use: "moorage:mariadb", placement: {count: 1}}
  values:
    - link: {db.listen: "{{ host.address }}"}
      set:
        db.databases: {shop: {}}
        db.users: {shop: {}, reports: {grants: {shop: read}}}
  ```

  Other components link to `members('db')[0].endpoint` and `members('db')[0].passwords.shop`, and
  `moorage rotate db.passwords.shop` changes that password. Users may log in from wherever `listen` can be reached. Root
  has no password: use `sudo mariadb`.

  No data is ever deleted: a database that you take out stays, and taking the component out only stops the servers.
  Taking out a user, or its access to a database, needs `--allow-destroy db.accounts`. A view, routine, trigger or event
  runs with the rights of the user who made it. So such a user is locked and not dropped, and does not lose a declared
  database while it stays declared itself. Users that were never declared are left alone.

  A cluster has an odd number of hosts, and works while most of them are up. It replicates only InnoDB tables. Its hosts
  talk over TLS, on the ports 4444 and 4567 to 4569 of `cluster_address`. One server can grow into a cluster, and keeps
  its data. A host with databases from elsewhere is refused, and not overwritten.

  When the whole cluster has been down, it comes back by itself as soon as all its hosts are up: the one with the latest
  write starts first. If a host is gone for good, put another in its place, or run `galera_new_cluster` on the one whose
  data is to count. To go back to one host, first stop MariaDB on the others. While a host does not answer, `apply`
  changes the others only if `--host` names them.

settings:
  listen:
    description: The address or the host name on which it listens for clients.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default: 127.0.0.1
  port:
    description: Its TCP port for clients.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 3306
  databases:
    description: >-
      By name. Each may have an `owner`, who gets all privileges on it, and is by default the user of the same name if
      there is one; a `character_set`, which for a new one is `utf8mb4` by default; and a `collation`.
    type: object
    merge: deep
    propertyNames:
      pattern: &database "^[A-Za-z0-9_][A-Za-z0-9_-]{0,47}$"
      not:
        pattern: "^(?i:mysql|sys|information_schema|performance_schema)$"
        x-cure: MariaDB has that database for itself, so choose another name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        owner: {type: string, pattern: &user "^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,62}$"}
        character_set: {type: string, pattern: "^[a-z0-9]+$"}
        collation: {type: string, pattern: "^[a-z0-9_]+$"}
    default: {}
  users:
    description: By name. Each may have `grants`, which give it `read`, `write` or `all` on databases.
    type: object
    merge: deep
    propertyNames:
      pattern: *user
      not:
        pattern: "^(?i:root|mysql|mariadb\\.sys|public|debian-sys-maint|moorage_declared)$"
        x-cure: that account is the server's own, so choose another name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        grants: {type: object, propertyNames: {pattern: *database}, additionalProperties: {enum: [read, write, all]}}
    default: {}
  passwords:
    description: Each user's password. One that you give, in printable ASCII, takes the place of the generated one.
    type: object
    merge: deep
    additionalProperties: {type: string, pattern: "^[ -~]+$", x-cure: give a text of one or more printable ASCII characters}
    generate: {kind: password, each: "{{ self.users }}"}
  options:
    description: "More options of the server, written with `_`, such as `{innodb_buffer_pool_size: 2G}`."
    type: object
    merge: deep
    propertyNames:
      pattern: "^[a-z][a-z0-9_]*$"
      not:
        pattern: "^(bind_address|port|socket|datadir|user|skip_grant_tables|wsrep_(on|provider.*|cluster_.*|node_.*|sst_.*))$"
        x-cure: >-
          the component manages that, so use its 'listen', 'port' or 'cluster_address', or leave it out;
          to keep the data on another disk, mount that on /var/lib/mysql
    additionalProperties: {type: [string, number, boolean], pattern: "^[^\\x00-\\x1f]*$"}
    default: {}
  cluster_address:
    description: The IP address at which the other hosts of a cluster reach this one.
    type: string
    pattern: "^[A-Za-z0-9:][A-Za-z0-9_.:-]*$"
    default_link: "{{ host.address }}"
  authority:
    description: Signs the certificates by which a cluster's hosts know each other. Stop them all before you rotate it.
    type: string
    generate: authority
  cluster:
    description: The `cluster_address` of each of its hosts.
    type: array
    items: {type: string}
    link: "{{ members('self') | map(attribute='cluster_address') | list }}"
  address:
    description: The address for clients. It is the host's if the server listens on all of them.
    type: string
    link: "{{ host.address if self.listen in ('0.0.0.0', '::') else self.listen }}"
  endpoint:
    description: ADDRESS:PORT, for clients to link to.
    type: string
    link: "{{ '[' ~ self.address ~ ']' if ':' in self.address else self.address }}:{{ self.port }}"

listens:
  - "{{ self.listen | ipwrap }}:{{ self.port }}"
  - >-
    {{ [self.cluster_address | ipwrap] | product([4444, 4567, 4568, 4569]) | map('join', ':') | list
    if self.cluster | length > 1 else [] }}

checks:
  - about: placement
    that: self.cluster | length is odd
    message: it is on {{ self.cluster | length }} hosts, and half of a cluster cannot go on without the other half
    cure: place it on an odd number of hosts
  - about: cluster_address
    that: self.cluster | length == 1 or self.cluster_address is ansible.utils.ip_address
    message: a cluster needs IP addresses, and '{{ self.cluster_address }}' is none
    cure: give the host an address, or set its 'cluster_address'
  - about: cluster_address
    that: self.cluster | select('eq', self.cluster_address) | list | length == 1
    message: several of its hosts have the address {{ self.cluster_address }}
    cure: give each its own 'cluster_address'
  - about: users
    that: members('self') | rejectattr('users', 'eq', self.users) | list == []
    message: its hosts share their users, but have different 'users'
    cure: give them all the same value
  - about: databases
    that: members('self') | rejectattr('databases', 'eq', self.databases) | list == []
    message: its hosts share their databases, but have different 'databases'
    cure: give them all the same value
  - about: passwords
    that: members('self') | rejectattr('users', 'ne', self.users) | rejectattr('passwords', 'eq', self.passwords) | list == []
    message: its hosts share their users, but have different 'passwords'
    cure: give them all the same value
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

serial: 1
start_together: true
tasks:
  - name: unit
    dropin: {unit: mariadb.service, template: mariadb.service.j2}
  - name: package
    package: {names: "{{ ['mariadb-server', 'python3'] + (['mariadb-backup', 'openssl'] if cluster | length > 1 else []) }}"}
  - name: galera
    file: {path: /usr/local/sbin/moorage-galera, source: galera.py, mode: "0755", secret: false}
  - name: alone
    when: cluster | length == 1
    command: {run: [/usr/local/sbin/moorage-galera, alone], unless: [/usr/local/sbin/moorage-galera, alone]}
  - name: certificate
    when: cluster | length > 1
    certificate:
      authority: "{{ authority }}"
      path: /etc/mysql/moorage/node.crt
      privatekey_path: /etc/mysql/moorage/node.key
      ca_path: /etc/mysql/moorage/ca.crt
      subject_alt_name: ["{{ cluster_address }}"]
      days: 3650
      owner: mysql
  - name: members
    file:
      path: /etc/mysql/moorage/members.json
      content: |
        {"address": {{ cluster_address | tojson }}, "members": {{ cluster | tojson }}}
      mode: "0644"
  - name: config
    file:
      path: /etc/mysql/mariadb.conf.d/99-moorage.cnf
      template: mariadb.cnf.j2
      group: mysql
      mode: "0640"
      validate: [/usr/local/sbin/moorage-galera, validate, "%s"]
  - name: agent
    when: cluster | length > 1
    service:
      run: [/usr/local/sbin/moorage-galera, serve]
      ready: {tcp: "{{ cluster_address | ipwrap }}:4569"}
      restart_on: [galera, certificate, members]
  - name: server
    barrier: true
    service:
      unit: mariadb.service
      ready: {command: [/usr/local/sbin/moorage-galera, ready], timeout: 15m}
      restart_on: [unit, certificate, config]
  - name: tool
    file: {path: /usr/local/sbin/moorage-mariadb, source: mariadb_accounts.py, mode: "0755", secret: false}
  - name: accounts
    barrier: true
    command:
      run: [/usr/local/sbin/moorage-mariadb, apply]
      dry_run: [/usr/local/sbin/moorage-mariadb, plan]
      stdin: |
        {
          "databases": {{ databases | tojson }},
          "users": {{ users | tojson }},
          "passwords": [{% for name in users %}[{{ name | tojson }}, {{ passwords[name] | tojson }}]{{ "" if loop.last else ", " }}{% endfor %}]
        }

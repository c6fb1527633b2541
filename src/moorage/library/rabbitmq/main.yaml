description: |
  A RabbitMQ server, or on several hosts a cluster, with its virtual hosts and users. It installs Debian's package,
  replaces the files in /etc/rabbitmq, confines Erlang's port mapper, and needs root and systemd. A change of `listen`,
  `port`, `plugins` or `options` restarts the servers, one at a time.

  ```yaml
  components:
    queue: {use: "moorage:rabbitmq", placement: {count: 1}}
  values:
    - link: {queue.listen: "{{ host.address }}"}
      set:
        queue.vhosts: {shop: {}}
        queue.users: {shop: {}, audit: {grants: {shop: read}}}
  ```

  Other components link to `members('queue')[0].endpoint` and `members('queue')[0].passwords.shop`, and
  `moorage rotate queue.passwords.shop` changes that password. There is no user `guest`, and no virtual host `/` unless
  you declare it.

  A virtual host that you take out stays, with its messages, and taking the component out only stops the servers. Taking
  out a user, or narrowing its access, needs `--allow-destroy queue.accounts`. Users that were never declared are left
  alone.

  A cluster has an odd number of hosts, and works while most of them are up. Only quorum queues and streams are
  replicated, and clients choose a queue's type. Its hosts talk on the ports 4369 and 25672 of `cluster_address`, without
  encryption, so that should be on a trusted network. One server can grow into a cluster, and keeps its data. A host with
  virtual hosts from elsewhere is refused, and not reset. When the whole cluster has been down, it comes back by itself
  once all its hosts are up. Taking a host out drops the queues that only it has, and needs
  `--allow-destroy queue.departed`. While a host does not answer, `apply` changes the others only if `--host` names them.

settings:
  listen:
    description: The IP address on which it listens for clients.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default: 127.0.0.1
  port:
    description: Its TCP port for AMQP.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 5672
  vhosts:
    description: >-
      By name. Each may have an `owner`, who may do everything in it, and is by default the user of the same name if
      there is one.
    type: object
    merge: deep
    propertyNames: {pattern: &vhost "^[A-Za-z0-9_/][A-Za-z0-9_./-]{0,62}$"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        owner: {type: string, pattern: &user "^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,62}$"}
    default: {}
  users:
    description: >-
      By name. Each may have `tags`, such as `monitoring`, and `grants` on virtual hosts. A grant is `read`; `write`,
      which adds publishing; `all`, which adds declaring; or a mapping with regular expressions for the names that the
      user may `configure`, `write` and `read`.
    type: object
    merge: deep
    propertyNames:
      pattern: *user
      not:
        const: guest
        x-cure: RabbitMQ lets that user in only from its own host, so choose another name
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        tags: {type: array, items: {enum: [administrator, monitoring, policymaker, management]}}
        grants:
          type: object
          propertyNames: {pattern: *vhost}
          additionalProperties:
            type: [string, object]
            pattern: "^(read|write|all)$"
            propertyNames: {enum: [configure, write, read]}
            additionalProperties: {type: string}
    default: {}
  passwords:
    description: Each user's password. One that you give, in printable ASCII, takes the place of the generated one.
    type: object
    merge: deep
    additionalProperties: {type: string, pattern: "^[ -~]+$", x-cure: give a text of one or more printable ASCII characters}
    generate: {kind: password, each: "{{ self.users }}"}
  plugins:
    description: "`management` serves HTTP on port 15672 of `listen`, and `prometheus` on 15692."
    type: array
    items: {enum: [management, prometheus, consistent_hash_exchange, federation, shovel]}
    uniqueItems: true
    default: []
  options:
    description: "More of `rabbitmq.conf`, such as `{vm_memory_high_watermark.relative: 0.5}`."
    type: object
    merge: deep
    propertyNames:
      pattern: "^[a-z][A-Za-z0-9_.-]*$"
      not:
        pattern: "^(listeners\\.tcp|default_(user|pass)|load_definitions|definitions\\.|cluster_formation\\.|distribution\\.listener)"
        x-cure: the component manages that, so use its 'listen', 'port', 'users' or 'cluster_address', or leave it out
    additionalProperties: {type: [string, number, boolean], pattern: "^[^\\x00-\\x1f#$]+$"}
    default: {}
  cluster_address:
    description: The IPv4 address at which the other hosts of a cluster reach this one.
    type: string
    pattern: "^[A-Za-z0-9:][A-Za-z0-9_.:-]*$"
    default_link: "{{ host.address }}"
  hostname:
    description: The node is `rabbit@HOSTNAME`, and its data is kept under that name. It need not be in the DNS.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"
    default_link: "{{ host.facts.system.hostname.split('.')[0] }}"
  cookie:
    description: The secret by which a cluster's hosts know each other. Stop them all before you rotate it.
    type: string
    pattern: "^[!-~]{20,255}$"
    generate: password
  cluster:
    description: The `cluster_address` of each of its hosts.
    type: array
    items: {type: string}
    link: "{{ members('self') | map(attribute='cluster_address') | list }}"
  hostnames:
    description: The `hostname` of each, in the same order.
    type: array
    items: {type: string}
    link: "{{ members('self') | map(attribute='hostname') | list }}"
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
  - 127.0.0.1:4369
  - >-
    {{ [self.cluster_address ~ ':4369', self.cluster_address ~ ':25672'] if self.cluster | length > 1
    else ['127.0.0.1:25672'] }}
  - >-
    {{ [self.listen | ipwrap ~ ':' ~ self.options.get('management.tcp.port', 15672)] if 'management' in self.plugins else [] }}
  - >-
    {{ [self.listen | ipwrap ~ ':' ~ self.options.get('prometheus.tcp.port', 15692)] if 'prometheus' in self.plugins else [] }}

checks:
  - about: listen
    that: self.listen is ansible.utils.ip_address
    message: it listens only on an IP address, and '{{ self.listen }}' is none
    cure: give one, such as a link to host.facts.default_ipv4.address
  - about: placement
    that: self.cluster | length is odd
    message: it is on {{ self.cluster | length }} hosts, and half of a cluster cannot go on without the other half
    cure: place it on an odd number of hosts
  - about: cluster_address
    that: self.cluster | length == 1 or self.cluster_address is ansible.utils.ipv4_address
    message: a cluster needs IPv4 addresses, and '{{ self.cluster_address }}' is none
    cure: give the host an address, or set its 'cluster_address'
  - about: cluster_address
    that: self.cluster | select('eq', self.cluster_address) | list | length == 1
    message: several of its hosts have the address {{ self.cluster_address }}
    cure: give each its own 'cluster_address'
  - about: hostname
    that: self.hostnames | select('eq', self.hostname) | list | length == 1
    message: several of its hosts are named {{ self.hostname }}
    cure: give each its own 'hostname'
  - about: users
    that: members('self') | rejectattr('users', 'eq', self.users) | list == []
    message: its hosts share their users, but have different 'users'
    cure: give them all the same value
  - about: vhosts
    that: members('self') | rejectattr('vhosts', 'eq', self.vhosts) | list == []
    message: its hosts share their virtual hosts, but have different 'vhosts'
    cure: give them all the same value
  - about: passwords
    that: members('self') | rejectattr('users', 'ne', self.users) | rejectattr('passwords', 'eq', self.passwords) | list == []
    message: its hosts share their users, but have different 'passwords'
    cure: give them all the same value
  - about: vhosts
    that: self.vhosts.values() | selectattr('owner', 'defined') | map(attribute='owner') is subset(self.users | list)
    message: >-
      the owner '{{ self.vhosts.values() | selectattr('owner', 'defined') | map(attribute='owner')
      | reject('in', self.users) | first }}' is not one of its 'users'
    cure: declare that user, or correct the name
  - about: users
    that: self.users.values() | map(attribute='grants', default={}) | combine | list is subset(self.vhosts | list)
    message: >-
      a grant is on '{{ self.users.values() | map(attribute='grants', default={}) | combine
      | reject('in', self.vhosts) | first }}', which is not one of its 'vhosts'
    cure: declare that virtual host, or correct the name
  - about: passwords
    that: self.passwords | list is subset(self.users | list)
    message: one of its 'passwords' is for a name that is not one of its 'users'
    cure: declare that user, or correct the name

serial: 1
start_together: true
tasks:
  - name: unit
    dropin:
      unit: rabbitmq-server.service
      content: |
        [Unit]
        Wants=network-online.target
        After=network-online.target
        # Installing the package does not start a server that has yet to be configured, and so has the user guest.
        ConditionPathExists=/etc/rabbitmq/rabbitmq.conf

        [Service]
        StandardOutput=journal
        StandardError=journal
  - name: mapper_address
    dropin:
      unit: epmd.socket
      content: |
        [Socket]
        ListenStream=
        ListenStream=127.0.0.1:4369
        {% if cluster | length > 1 -%}
        ListenStream={{ cluster_address }}:4369
        FreeBind=true
        {% endif -%}
  - name: package
    package: {names: [rabbitmq-server, python3]}
  - name: tool
    file: {path: /usr/local/sbin/moorage-rabbitmq, source: rabbitmq_tool.py, mode: "0755", secret: false}
  - name: departed
    command:
      run: [/usr/local/sbin/moorage-rabbitmq, departed, apply]
      dry_run: [/usr/local/sbin/moorage-rabbitmq, departed, plan]
      user: rabbitmq
      stdin: &nodes |
        {"hostname": {{ hostname | tojson }}, "hostnames": {{ hostnames | tojson }}}
  - name: names
    file:
      # A running server reads this again when it changes.
      path: /etc/rabbitmq/hosts
      content: |
        # Written by Moorage, which undoes edits by hand.
        {% for name, address in hostnames | zip(cluster if cluster | length > 1 else ['127.0.0.1']) -%}
        {{ address }} {{ name }}
        {% endfor -%}
      mode: "0644"
  - name: resolver
    file:
      path: /etc/rabbitmq/inetrc
      content: |
        {hosts_file, "/etc/rabbitmq/hosts"}.
        {lookup, [file, native]}.
      mode: "0644"
  - name: environment
    file:
      path: /etc/rabbitmq/rabbitmq-env.conf
      content: |
        # Written by Moorage, which undoes edits by hand.
        NODENAME=rabbit@{{ hostname }}
        {#- The other nodes connect to a command such as `rabbitmqctl list_queues` to answer it. #}
        {%- set interface = "{" ~ (cluster_address if cluster | length > 1 else "127.0.0.1") | replace(".", ",") ~ "}" %}
        CTL_ERL_ARGS="+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {{ interface }}"
        export ERL_INETRC=/etc/rabbitmq/inetrc
        export ERL_EPMD_ADDRESS=127.0.0.1
      mode: "0644"
  - name: cookie
    file: {path: /var/lib/rabbitmq/.erlang.cookie, content: "{{ cookie }}", owner: rabbitmq, mode: "0400"}
  - name: plugins
    file:
      path: /etc/rabbitmq/enabled_plugins
      content: |
        [{% for name in plugins | sort %}rabbitmq_{{ name }}{{ "" if loop.last else "," }}{% endfor %}].
      mode: "0644"
  - name: definitions
    # A new server that has definitions to load makes no default user.
    file: {path: /etc/rabbitmq/no-definitions.json, content: "{}\n", mode: "0644"}
  - name: config
    file:
      path: /etc/rabbitmq/rabbitmq.conf
      template: rabbitmq.conf.j2
      group: rabbitmq
      mode: "0640"
      validate: [/usr/local/sbin/moorage-rabbitmq, check, "%s"]
  - name: mapper
    service: {unit: epmd.socket, restart_on: [mapper_address]}
  - name: server
    barrier: true
    service:
      unit: rabbitmq-server.service
      ready: {tcp: "{{ endpoint }}", timeout: 5m}
      restart_on: [unit, mapper, resolver, environment, cookie, plugins, config]
  - name: join
    barrier: true
    when: cluster | length > 1
    command:
      run: [/usr/local/sbin/moorage-rabbitmq, join, apply]
      dry_run: [/usr/local/sbin/moorage-rabbitmq, join, plan]
      user: rabbitmq
      stdin: *nodes
  - name: accounts
    barrier: true
    command:
      run: [/usr/local/sbin/moorage-rabbitmq, accounts, apply]
      dry_run: [/usr/local/sbin/moorage-rabbitmq, accounts, plan]
      user: rabbitmq
      stdin: |
        {
          "vhosts": {{ vhosts | tojson }},
          "users": {{ users | tojson }},
          "passwords": [{% for name in users %}[{{ name | tojson }}, {{ passwords[name] | tojson }}]{{ "" if loop.last else ", " }}{% endfor %}]
        }

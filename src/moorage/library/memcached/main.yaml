description: |
  A memcached server on each of its hosts. It installs Debian's package and replaces /etc/memcached.conf, so a host can
  have only one, and needs root and systemd. A change of a setting restarts the server, which empties its cache.

  memcached asks for no password, so by default only its own host can reach it. For a trusted network, give `listen` a
  link to the host's address.

settings:
  listen:
    description: The address or the host name on which it listens.
    type: string
    # Debian's unit passes the configuration through a shell.
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default: 127.0.0.1
  port:
    description: Its TCP port. UDP is off.
    type: integer
    minimum: 1
    maximum: 65535
    default: 11211
  socket:
    description: Whether it listens only on /run/memcached/memcached.sock, which only the group `memcache` can use.
    type: boolean
    default: false
  megabytes:
    description: The memory for items, in MiB.
    type: integer
    minimum: 2
    default: 64
  largest_item_megabytes:
    description: The size of the largest item, in MiB. It can be at most half of `megabytes`.
    type: integer
    minimum: 1
    maximum: 1024
    default: 1
  connections:
    description: The most clients at a time.
    type: integer
    # Each thread takes about five of these for itself.
    minimum: 512
    default: 1024
  threads:
    description: The number of threads that serve clients.
    type: integer
    minimum: 1
    maximum: 64
    default: 4
  endpoint:
    description: >-
      ADDRESS:PORT or unix:PATH, for clients to link to. It has the host's address if the server listens on all of them.
    type: string
    link: >-
      {% set address = host.address if self.listen in ('0.0.0.0', '::') else self.listen -%}
      {{ 'unix:/run/memcached/memcached.sock' if self.socket else address | ipwrap ~ ':' ~ self.port }}

listens: "{{ [] if self.socket else self.listen | ipwrap ~ ':' ~ self.port }}"

checks:
  - about: largest_item_megabytes
    that: 2 * self.largest_item_megabytes <= self.megabytes
    message: memcached does not start unless two items of {{ self.largest_item_megabytes }} MiB fit in its {{ self.megabytes }} MiB
    cure: lower 'largest_item_megabytes', or raise 'megabytes' to {{ 2 * self.largest_item_megabytes }}

tasks:
  - name: package
    package: {names: [memcached]}
  - name: config
    file: {path: /etc/memcached.conf, template: memcached.conf.j2, mode: "0644"}
  - name: server
    service:
      unit: memcached.service
      ready: "{{ {'command': ['test', '-S', self.endpoint[5:]]} if self.socket else {'tcp': self.endpoint} }}"
      restart_on: [config]

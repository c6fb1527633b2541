description: |
  chrony keeps the clock of each of its hosts, and can serve the time to others. It installs Debian's package in place of
  systemd-timesyncd, replaces /etc/chrony/chrony.conf, and needs root and systemd. A change is tested, and restarts it.
  In its first three updates it steps a clock that is over a second off, and after those it only slews.

  With no values it follows Debian's public pool, and serves nobody. For time servers of your own, use it twice, and
  put the clients `after` the servers.

settings:
  servers:
    description: The names or addresses of its time servers. A host leaves itself out.
    <<: &sources
      type: array
      uniqueItems: true
      items:
        type: string
        pattern: "^([A-Za-z0-9][A-Za-z0-9_.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
        x-cure: give a name or an address, without a port
    default: []
  pools:
    description: Names that each stand for several servers. By default Debian's pool, unless it has `servers` or a `local_stratum`.
    <<: *sources
    default_link: "{{ [] if self.servers or 'local_stratum' in self else ['2.debian.pool.ntp.org'] }}"
  nts:
    description: Whether the servers and pools must prove themselves by Network Time Security.
    type: boolean
    default: false
  allow:
    description: The addresses or networks to which it serves the time. With none, its NTP port is closed.
    type: array
    items: {type: string}
    default: []
  local_stratum:
    description: >-
      With no source in reach, it serves its own clock at this stratum, as an isolated network needs. Hosts that have
      each other as `servers` choose one to follow.
    type: integer
    minimum: 1
    maximum: 15
    optional: true
  wait_for_sync:
    description: >-
      Whether it is ready only once it follows a source. Then `apply` fails if none answers within 90 seconds. By default
      it waits, unless it has a `local_stratum`.
    type: boolean
    default_link: "{{ 'local_stratum' not in self }}"
  set_clock:
    description: "`false` only measures and serves the time. A container, whose clock is its machine's, needs that."
    type: boolean
    default: true
  options:
    description: More lines for chrony.conf.
    type: array
    items: {type: string, pattern: '^[^\r\n]*$'}
    default: []
  other_servers:
    description: "`servers`, without this host."
    type: array
    items: {type: string}
    link: "{{ self.servers | reject('in', [host.name, host.address] + host.addresses.values() | list) | list }}"

checks:
  - about: servers
    that: self.other_servers != [] or self.pools != [] or 'local_stratum' in self or self.options != []
    message: "{{ host.name }} has no source of time"
    cure: give it another server, 'pools' or a 'local_stratum'
  - about: allow
    that: self.allow | reject('ip') | list == []
    message: "{{ self.allow | reject('ip') | join(', ') }} is not an IP address or a network"
    cure: write it as in 192.0.2.7 or 192.0.2.0/24

tasks:
  # The two packages conflict.
  - name: timesyncd
    package: {names: [systemd-timesyncd], state: absent}
  - name: package
    package: {names: [chrony], without_starting: [chrony]}
  - name: config
    file:
      path: /etc/chrony/chrony.conf
      template: chrony.conf.j2
      mode: "0644"
      validate: [chronyd, -p, -f, "%s"]
  - name: arguments
    file:
      path: /etc/default/chrony
      mode: "0644"
      content: |
        # Written by Moorage, which undoes edits by hand.
        DAEMON_OPTS="-F 1{{ '' if self.set_clock else ' -x' }}"
  # Debian's unit starts only where it may set the clock.
  - name: conditions
    when: not self.set_clock
    dropin:
      unit: chrony.service
      content: |
        [Unit]
        ConditionCapability=
  - name: server
    service:
      unit: chrony.service
      ready: {command: [chronyc, -n, "{{ ['waitsync', 1] if self.wait_for_sync else ['tracking'] }}"], timeout: 90}
      restart_on: [config, arguments, conditions]

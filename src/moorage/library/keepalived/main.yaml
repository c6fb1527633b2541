description: |
  Virtual addresses that move between its hosts, by keepalived's VRRP. Each address is on one host at a time, and moves
  within about four seconds when that host stops or its `check` fails. It installs Debian's package and replaces
  /etc/keepalived/keepalived.conf, and needs root and systemd. A change is tested, and then reloaded on one host at a time.

  The hosts must share one link, and let IP protocol 112 pass between them. A cloud's ports must allow the addresses.

serial: 1

settings:
  addresses:
    description: >-
      The virtual addresses, all IPv4 or all IPv6 and all for one interface. Each is ADDRESS or ADDRESS/PREFIX. Several
      are spread over the hosts if `preempt` is on.
    type: array
    minItems: 1
    maxItems: 64
    uniqueItems: true
    items: {type: string}
  check:
    description: >-
      A program and its arguments, which root runs every two seconds. A host on which it fails twice holds no address.
      For [haproxy](#mooragehaproxy), link it to that component's `check`.
    type: array
    items: {type: string}
    default: []
  preempt:
    description: Whether an address goes back to its first host when that returns, which cuts its connections once more.
    type: boolean
    default: false
  networks:
    description: For addresses that are in none of a host's networks, those networks whose interface may take them.
    type: array
    items: {type: string}
    default: []
  interface:
    description: The interface that takes the addresses. By default it is the one that is in their network.
    type: string
    pattern: "^[A-Za-z0-9_.@-]{0,15}$"
    default_link: >-
      {% set found = namespace(near=[], named=[]) -%}
      {% for name, interface in host.facts.interfaces.items() if name != 'lo' -%}
        {% for own in interface.addresses if own.split('/')[0] not in self.bare_addresses -%}
          {% if self.bare_addresses | select('in_network', own | ipaddr('subnet')) | list == self.bare_addresses -%}
            {% set found.near = found.near + [name] -%}
          {% elif own.split('/')[0] is in_any_network(self.networks) -%}
            {% set found.named = found.named + [name] -%}
          {% endif -%}
        {% endfor -%}
      {% endfor -%}
      {{ (found.near + found.named) | first | default('') }}
  vrrp_network:
    description: The network on which the hosts talk, if it is not that of `interface`.
    type: string
    optional: true
  multicast:
    description: Whether the hosts talk by multicast, and not to each other's addresses. A host with no peer always does.
    type: boolean
    default: false
  router_id:
    description: >-
      The VRRP number of the first address; the others have the next ones. Components that share a host cannot share
      a number, and those that use multicast on one link should not.
    type: integer
    minimum: 1
    maximum: 255
    default: 51
  password:
    description: It keeps other routers' messages apart, and is sent in clear. VRRP for IPv6 has none.
    type: string
    pattern: "^[A-Za-z0-9_.,:+=@%/-]{1,8}$"
    generate: {kind: password, length: 8}
  instance:
    description: >-
      A name for a keepalived of its own, with /etc/keepalived/NAME.conf, so that a host can have several. Debian's unit
      is then left alone, and so an upgrade of the package does not restart it.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
    optional: true
  bare_addresses:
    description: The addresses without their prefixes, for others to link to.
    type: array
    items: {type: string}
    link: "{{ self.addresses | map('split', '/') | map('first') | select('ip_address') | map('ipaddr', 'address') | list }}"
  subnets:
    description: This host's IPv4 networks whose first and last address no host may take.
    type: array
    items: {type: string}
    link: >-
      {{ host.facts.interfaces.values() | map(attribute='addresses') | flatten | select('match', '[0-9.]+/(?!3[12])')
      | map('ipaddr', 'subnet') | unique | list }}
  vrrp_interface:
    description: The interface on which the hosts talk.
    type: string
    link: >-
      {% set found = namespace(names=[]) -%}
      {% for name, interface in host.facts.interfaces.items() if 'vrrp_network' in self -%}
        {% if interface.addresses | map('split', '/') | map('first') | select('in_network', self.vrrp_network) | list -%}
          {% set found.names = found.names + [name] -%}
        {% endif -%}
      {% endfor -%}
      {{ found.names | first | default('') if 'vrrp_network' in self else self.interface }}
  vrrp_address:
    description: This host's own address there.
    type: string
    link: >-
      {% set family = 'ipv6_address' if ':' in self.addresses[0] else 'ipv4_address' -%}
      {% set own = host.facts.interfaces[self.vrrp_interface].addresses | default([]) | map('split', '/') | map('first') -%}
      {% set own = own | select(family) | reject('in', self.bare_addresses) | list -%}
      {% if 'vrrp_network' in self %}{% set own = own | select('in_network', self.vrrp_network) | list %}{% endif -%}
      {% set declared = [host.address] + host.addresses.values() | list -%}
      {{ (declared | select('in', own) | list + own) | first | default('') }}
  peers:
    description: The other hosts' addresses there.
    type: array
    items: {type: string}
    link: "{{ members('self') | rejectattr('host.name', 'eq', host.name) | map(attribute='vrrp_address') | list }}"
  rank:
    description: This host's place among the component's, by name and from 0. The first host is preferred.
    type: integer
    link: "{{ (members('self') | map(attribute='host.name') | list).index(host.name) }}"
  prefix:
    description: The start of its files' paths.
    type: string
    link: "/etc/keepalived/{{ self.instance | default('keepalived') }}"

checks:
  - about: addresses
    that: self.addresses | select('match', '[0-9A-Fa-f:.]+(/[0-9]+)?$') | ipaddr | length == self.addresses | length == self.bare_addresses | unique | length
    message: "not all of {{ self.addresses | join(', ') }} are IP addresses, each given once"
    cure: write each as in 192.0.2.100 or 192.0.2.100/24
  - about: addresses
    that: self.bare_addresses | map('ipv4') | select | list | length in (0, self.bare_addresses | length)
    message: it has both IPv4 and IPv6 addresses
    cure: give each family a component of its own, with an 'instance'
  - about: addresses
    that: not self.bare_addresses | intersect(hosts.values() | map(attribute='address') | list)
    message: "{{ self.bare_addresses | intersect(hosts.values() | map(attribute='address') | list) | join(', ') }} is a host's own address"
    cure: choose one that nothing has
  - about: addresses
    that: not self.bare_addresses | intersect(host.addresses.values() | list)
    message: "{{ self.bare_addresses | intersect(host.addresses.values() | list) | join(', ') }} is a host's own address"
    cure: choose one that nothing has
  - about: addresses
    that: not self.bare_addresses | intersect([host.facts.default_ipv4.gateway | default(''), host.facts.default_ipv6.gateway | default('')])
    message: one of {{ self.addresses | join(', ') }} is the gateway of {{ host.name }}
    cure: choose one that nothing has
  - about: addresses
    that: not self.bare_addresses | intersect(self.subnets | map('ipaddr', 'network') | list + self.subnets | map('ipaddr', 'broadcast') | list)
    message: one of {{ self.addresses | join(', ') }} is the first or last address of its network
    cure: choose one between those
  - about: addresses
    that: self.interface != ''
    message: >-
      {{ self.addresses | join(', ') }} is not in a network of {{ host.name }}, which has
      {{ host.facts.interfaces.values() | map(attribute='addresses') | flatten | reject('match', '127[.]|::1/') | join(', ') }}
    cure: correct it, or name the network whose interface is to take it
  - about: interface
    that: self.interface == '' or self.interface in host.facts.interfaces
    message: "{{ host.name }} has no interface {{ self.interface }}"
    cure: "it has {{ host.facts.interfaces | join(', ') }}"
  - about: vrrp_network
    that: self.interface not in host.facts.interfaces or self.vrrp_address != ''
    message: "{{ host.name }} has no address of its own, of the virtual addresses' family, in {{ self.vrrp_network | default(self.interface) }}"
    cure: give it one, or name another network
  - about: networks
    that: self.networks | reject('ip') | list == []
    message: "{{ self.networks | reject('ip') | join(', ') }} is not a network"
    cure: write it as in 192.0.2.0/24
  - about: router_id
    that: self.router_id + self.addresses | length <= 256
    message: its addresses would need numbers above 255
    cure: start from a lower one
  - about: placement
    that: members('self') | length <= 100
    message: it is on more than 100 hosts
    cure: two or three are enough

claims:
  each: >-
    {{ range(self.router_id, self.router_id + self.addresses | length) | map('string')
    | map('regex_replace', '^', 'the VRRP number ' if ':' not in self.addresses[0] else 'the IPv6 VRRP number ') | list
    + self.bare_addresses | map('regex_replace', '^', 'the address ') | list }}
  cure: give each its own 'addresses' and 'router_id'

tasks:
  - name: package
    package: {names: [keepalived, iproute2], without_starting: [keepalived]}
  - name: check
    when: self.check
    file:
      path: "{{ self.prefix }}.check"
      mode: "0700"
      content: |
        #!/bin/sh
        exec {{ self.check | map('quote') | join(' ') }}
  - name: ready
    file: {path: "{{ self.prefix }}.ready", template: ready.sh.j2, mode: "0700"}
  - name: config
    file:
      path: "{{ self.prefix }}.conf"
      template: keepalived.conf.j2
      mode: "0600"
      validate: [keepalived, --config-test, --use-file, "%s"]
  - name: server
    when: "'instance' not in self"
    service:
      unit: keepalived.service
      ready: {command: ["{{ self.prefix }}.ready"], timeout: 30}
      reload_on: [config]
  - name: instance
    when: "'instance' in self"
    service:
      run: [keepalived, --dont-fork, --vrrp, --use-file, "{{ self.prefix }}.conf"]
      ready: {command: ["{{ self.prefix }}.ready"], timeout: 30}
      reload_on: [config]
